// What logcumsumexp's complex form and its gradient carry: a sum of terms v * exp(shift), where v
// may be signed or complex. Unlike an ExpSum it tells apart arguments of any size, at the price of
// an exp in each addition.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/maths.h"

namespace sylvite::generators {

struct ShiftedSum {
  // The largest of the terms' shifts, which are multiples of 16. So it moves seldom, what came
  // before it then shrinks to almost nothing, and the roundings of that do not pile up.
  Halide::Expr shift;
  std::vector<Rounded> parts;  // One, or the real and the imaginary.

  // exp(x). An infinite x is its own shift.
  static ShiftedSum exp_of(const Halide::Expr& x);
  static ShiftedSum from_fields(const std::vector<Halide::Expr>& fields);
  [[nodiscard]] std::vector<Halide::Expr> fields() const;

  // A single term may leave its excess undefined.
  [[nodiscard]] ShiftedSum plus(const ShiftedSum& later) const;
};

}  // namespace sylvite::generators
