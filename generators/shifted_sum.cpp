#include "generators/shifted_sum.h"

#include <cmath>

namespace sylvite::generators {

using namespace Halide;

namespace {

// An infinite sum has a NaN for its excess, which must not spread to it.
Expr if_finite(const Expr& excess) {
  const Type type = excess.type();
  return select(exact_less(abs(excess), constant(type, HUGE_VAL)), excess, constant(type, 0));
}

}  // namespace

ShiftedSum ShiftedSum::empty(Type type, int parts) {
  const Expr zero = constant(type, 0);
  return {constant(type, -HUGE_VAL), std::vector<Rounded>(parts, {zero, zero})};
}

ShiftedSum ShiftedSum::exp_of(const Expr& x) {
  const Type type = x.type();
  // Adding this rounds to a multiple of 16. An x that is too large for that is coarse already.
  const double rounder = type.bits() == 32 ? 0x1.8p27 : 0x1.8p56;
  const Expr rounded = exact_sub(exact_add(x, constant(type, rounder)), constant(type, rounder));
  const Expr shift = select(exact_less(abs(x), constant(type, rounder / 3)), rounded, x);
  const Expr if_infinite = select(exact_less(x, constant(type, 0)), 0, constant(type, 1));
  const Expr value = exp_over(exact_sub(x, shift), constant(type, 0));
  return {shift, {{.sum = select(is_inf(x), if_infinite, value)}}};
}

ShiftedSum ShiftedSum::from_fields(const std::vector<Expr>& fields) {
  ShiftedSum result{.shift = fields[0]};
  for (std::size_t i = 1; i < fields.size(); i += 2) {
    result.parts.push_back({fields[i], fields[i + 1]});
  }
  return result;
}

std::vector<Expr> ShiftedSum::fields() const {
  std::vector<Expr> result = {shift};
  for (const Rounded& part : parts) result.insert(result.end(), {part.sum, part.excess});
  return result;
}

ShiftedSum ShiftedSum::plus(const ShiftedSum& later) const {
  const Type type = shift.type();
  // Between equal infinities the gap is NaN, which becomes 0.
  const Expr factor =
      flushed_exp(smaller_or(-abs(exact_sub(shift, later.shift)), constant(type, 0)));
  const Expr rises = exact_less(shift, later.shift);
  const Expr shrink = select(rises, factor, 1);
  const Expr shrink_later = select(rises, 1, factor);

  ShiftedSum total{.shift = larger_or(later.shift, shift)};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Rounded& addend = later.parts[i];
    const Rounded rough =
        add_to_either(exact_mul(parts[i].sum, shrink), exact_mul(addend.sum, shrink_later));
    Expr excess = rough.excess + parts[i].excess * shrink;
    if (addend.excess.defined()) excess += addend.excess * shrink_later;
    total.parts.push_back(add_to_larger(rough.sum, -if_finite(excess)));
  }
  return total;
}

}  // namespace sylvite::generators
