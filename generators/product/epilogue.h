// What the product's kernels do to a finished sum, before they round and store it. Values that come
// at run time choose that, so an option adds no kernels. runtime/product/epilogue.h is the other
// side.
#pragma once

#include <Halide.h>

#include "generators/common/maths.h"

namespace sylvite::generators {

// Raises `sum` to at least `least`, and keeps NaN. That makes 0 a ReLU, and -inf nothing at all.
inline Halide::Expr epilogue(const Halide::Expr& sum, const Halide::Expr& least) {
  if (sum.type().is_int()) return max(sum, saturating_cast(sum.type(), least));
  return larger_or(cast(sum.type(), least), sum);
}

}  // namespace sylvite::generators
