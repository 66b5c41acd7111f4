// What the product's kernels do to a finished sum, before they round and store it. Values that come
// at run time choose that, so an option adds no kernels. runtime/product/epilogue.h is the other
// side.
#pragma once

#include <Halide.h>

#include "generators/common/elements.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

// Raises `sum` to at least `least`, and keeps NaN. That makes 0 a ReLU, and -inf nothing at all.
inline Halide::Expr epilogue(const Halide::Expr& sum, const Halide::Expr& least) {
  if (sum.type().is_int()) return max(sum, saturating_cast(sum.type(), least));
  return larger_or(cast(sum.type(), least), sum);
}

// Under fast-math LLVM takes it that no sum is NaN, and drops round_to()'s test for one. Where the
// cast to f16 is emulated, a NaN would then become infinite. So this looks at the bits, in a way
// that LLVM does not know for such a test: arithmetic gives only quiet NaNs.
inline Halide::Expr round_sum(Halide::Type stored, const Halide::Expr& sum) {
  using namespace Halide;
  Expr rounded = round_to(stored, sum);
  if (stored != Float(16)) return rounded;
  constexpr int kQuietNan = 0x7fc00000;
  const Expr is_lost =
      !target_has_feature(Target::F16C) && (reinterpret<int32_t>(sum) & kQuietNan) == kQuietNan;
  return reinterpret(stored, select(is_lost, 0x7fff, reinterpret<uint16_t>(rounded)));
}

}  // namespace sylvite::generators
