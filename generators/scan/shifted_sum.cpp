#include "generators/scan/shifted_sum.h"

#include <cmath>

namespace sylvite::generators {

using namespace Halide;

namespace {

// An infinite sum has a NaN for its excess, which must not spread to it.
Expr if_finite(const Expr& excess) {
  const Type type = excess.type();
  return select(exact_less(abs(excess), constant(type, HUGE_VAL)), excess, constant(type, 0));
}

// exp(-gap), for a multiple of 16. Between equal infinities the gap is NaN, which counts as 0.
Expr decay(const Expr& gap) {
  const Type type = gap.type();
  if (type.bits() == 64) return flushed_exp(smaller_or(-gap, constant(type, 0)));
  // In f32 only a few of them are normal numbers.
  Expr factor = constant(type, 1);
  for (int step = 16; step <= 96; step += 16) {
    factor = select(exact_less(constant(type, step - 8), gap),
                    constant(type, step < 96 ? std::exp(-step) : 0), factor);
  }
  return factor;
}

}  // namespace

ShiftedSum ShiftedSum::exp_of(const Expr& x) {
  const Type type = x.type();
  // Adding this rounds to a multiple of 16. An x that is too large for that is one already.
  const Expr rounder = constant(type, type.bits() == 32 ? 0x1p27 : 0x1p56);
  const Expr size =
      select(exact_less(abs(x), rounder), exact_sub(exact_add(abs(x), rounder), rounder), abs(x));
  const Expr shift = select(exact_less(x, constant(type, 0)), -size, size);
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
  const Expr factor = decay(abs(exact_sub(shift, later.shift)));
  const Expr rises = exact_less(shift, later.shift);
  const Expr shrink = select(rises, factor, 1);
  const Expr shrink_later = select(rises, 1, factor);

  ShiftedSum total{.shift = larger_or(later.shift, shift)};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Rounded& addend = later.parts[i];
    const Expr base = exact_mul(parts[i].sum, shrink);
    const Expr more = exact_mul(addend.sum, shrink_later);
    const Expr excess = parts[i].excess * shrink;
    if (!addend.excess.defined()) {
      const Rounded sum = add_to_larger(base, exact_sub(more, excess));
      total.parts.push_back({sum.sum, if_finite(sum.excess)});
      continue;
    }
    // Sums are added in trees, where a rounding at each level would soon show.
    const Rounded rough = add_to_either(base, more);
    const Rounded sum =
        add_to_larger(rough.sum, -if_finite(rough.excess + excess + addend.excess * shrink_later));
    total.parts.push_back({sum.sum, if_finite(sum.excess)});
  }
  return total;
}

}  // namespace sylvite::generators
