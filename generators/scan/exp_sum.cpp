#include "generators/scan/exp_sum.h"

#include <cmath>

namespace sylvite::generators {

using namespace Halide;

namespace {

// Sums are added in trees, where a rounding at each level would soon show.
Rounded add_sums(const Expr& a, const Expr& b, const Expr& excess) {
  const Rounded rough = add_to_either(a, b);
  return add_to_larger(rough.sum, -(rough.excess + excess));
}

Expr small_scale(const Expr& exponent) {
  return power_of_two(exact_add(exponent, constant(exponent.type(), ExpSum::kSmallScale)));
}

}  // namespace

ExpSum ExpSum::of(const Expr& x) {
  const Scaled term = scaled_exp(x);
  const Expr zero = constant(x.type(), 0);
  const Expr small =
      select(exact_less(x, zero), term.significand * small_scale(term.exponent), zero);
  // A single term has neither excess nor runner-up, and plus() spends nothing on them.
  return {
      .exponent = term.exponent, .sum = term.significand, .largest = x, .small = {.sum = small}};
}

ExpSum ExpSum::of_total(const Rounded& total, const Expr& exponent, const Expr& largest,
                        const Expr& runner_up) {
  const Scaled scaled = normalised({total.sum, exponent});
  const Expr excess = total.excess * power_of_two(exact_sub(exponent, scaled.exponent));
  // `small` will be read only if all these arguments were negative, and their sum is below 1.
  const Expr scale = small_scale(min(scaled.exponent, 0));
  return {.exponent = scaled.exponent,
          .sum = scaled.significand,
          .excess = excess,
          .largest = largest,
          .runner_up = runner_up,
          .small = {scaled.significand * scale, excess * scale}};
}

ExpSum ExpSum::from_fields(const std::vector<Expr>& fields) {
  return {fields[0], fields[1], fields[2], fields[3], fields[4], {fields[5], fields[6]}};
}

std::vector<Expr> ExpSum::fields() const {
  return {exponent, sum, excess, largest, runner_up, small.sum, small.excess};
}

ExpSum ExpSum::plus(const ExpSum& later) const {
  const Expr common = max(exponent, later.exponent);
  const Expr shrink = shrink_factor(exact_sub(exponent, common));
  const Expr shrink_later = shrink_factor(exact_sub(later.exponent, common));
  const Expr base = exact_mul(sum, shrink);
  const Expr overall = running_max(largest, later.largest);
  const Expr loser = larger_or(smaller_or(later.largest, largest), runner_up);

  if (!later.excess.defined()) {
    const Rounded total = add_to_larger(base, later.sum * shrink_later - excess * shrink);
    return {common,  total.sum, total.excess,
            overall, loser,     add_to_larger(small.sum, exact_sub(later.small.sum, small.excess))};
  }
  const Rounded total = add_sums(base, exact_mul(later.sum, shrink_later),
                                 excess * shrink + later.excess * shrink_later);
  return {common,
          total.sum,
          total.excess,
          overall,
          larger_or(later.runner_up, loser),
          add_sums(small.sum, later.small.sum, small.excess + later.small.excess)};
}

Expr ExpSum::estimate() const {
  const Type type = sum.type();
  const auto [f, k] = normalised({.significand = sum, .exponent = exponent});
  // The largest argument is then 0, and the sum is below sqrt(2), so there is no second 0.
  const Expr is_near_zero =
      (reinterpret(UInt(type.bits()), largest) | reinterpret(UInt(type.bits()), k)) << 1 == 0;
  const Expr beyond_one = exact_mul(small.sum, constant(type, std::ldexp(1, -kSmallScale)));
  return log_of_parts(select(is_near_zero, beyond_one, exact_sub(f, constant(type, 1))), k);
}

Expr ExpSum::log() const {
  // Beyond this gap the other terms, however many, vanish beside the largest, and the bracket
  // closes on it. That covers a lone finite entry, infinities, and what scaled_exp() clamped.
  const Expr gap = constant(sum.type(), 80);
  return larger_or(smaller_or(estimate(), exact_add(runner_up, gap)), largest);
}

}  // namespace sylvite::generators
