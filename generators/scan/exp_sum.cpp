#include "generators/scan/exp_sum.h"

#include "generators/common/maths.h"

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
  const Expr base = exact_mul(sum, shrink);
  const Expr overall = running_max(largest, later.largest);
  const Expr loser = larger_or(smaller_or(later.largest, largest), runner_up);

  if (!later.excess.defined()) {
    const Rounded total = add_to_larger(base, later.sum * shrink_later - excess * shrink);
    return {common, total.sum, total.excess, overall, loser};
  }
  // Sums are added in trees, where a rounding at each level would soon show.
  const Rounded rough = add_to_either(base, exact_mul(later.sum, shrink_later));
  const Expr all_excess = rough.excess + excess * shrink + later.excess * shrink_later;
  const Rounded total = add_to_larger(rough.sum, -all_excess);
  return {common, total.sum, total.excess, overall, larger_or(later.runner_up, loser)};
}

Expr ExpSum::log() const {
  // Beyond this gap the other terms, however many, vanish beside the largest, and the bracket
  // closes on it. That covers a lone finite entry, infinities, and what scaled_exp() clamped.
  const Expr gap = constant(sum.type(), 64);
  const Expr estimate = scaled_log({.significand = sum, .exponent = exponent});
  return larger_or(smaller_or(estimate, exact_add(runner_up, gap)), largest);
}

}  // namespace sylvite::generators
