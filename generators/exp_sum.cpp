#include "generators/exp_sum.h"

#include "generators/maths.h"

namespace sylvite::generators {

using namespace Halide;

ExpSum ExpSum::of(const Expr& x) {
  const Scaled term = scaled_exp(x);
  // A single term has neither excess nor runner-up, and plus() spends nothing on them.
  return {.exponent = term.exponent, .sum = term.significand, .largest = x};
}

ExpSum ExpSum::from_fields(const std::vector<Expr>& fields) {
  return {fields[0], fields[1], fields[2], fields[3], fields[4]};
}

std::vector<Expr> ExpSum::fields() const { return {exponent, sum, excess, largest, runner_up}; }

ExpSum ExpSum::plus(const ExpSum& later) const {
  const Expr common = max(exponent, later.exponent);
  const Expr shrink = shrink_factor(exact_sub(exponent, common));
  const Expr shrink_later = shrink_factor(exact_sub(later.exponent, common));

  const Expr later_sum = later.excess.defined() ? exact_sub(later.sum, later.excess) : later.sum;
  const Expr base = exact_mul(sum, shrink);
  const Expr addend = later_sum * shrink_later - excess * shrink;
  const Expr total = exact_add(base, addend);

  const Expr loser = larger_or(smaller_or(later.largest, largest), runner_up);
  return {.exponent = common,
          .sum = total,
          .excess = exact_sub(exact_sub(total, base), addend),
          .largest = running_max(largest, later.largest),
          .runner_up = later.runner_up.defined() ? larger_or(later.runner_up, loser) : loser};
}

Expr ExpSum::log() const {
  // Beyond this gap the other terms, however many, vanish beside the largest, and the bracket
  // closes on it. That covers a lone finite entry, infinities, and what scaled_exp() clamped.
  const Expr gap = constant(sum.type(), 64);
  const Expr estimate = scaled_log({.significand = sum, .exponent = exponent});
  return larger_or(smaller_or(estimate, exact_add(runner_up, gap)), largest);
}

}  // namespace sylvite::generators
