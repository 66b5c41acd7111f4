// The functions that linear may apply to its finished sums. A value that comes at run time chooses
// one, so an activation adds no kernels.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// `which` is a protocol::Activation. For f32 and f64. NaN stays NaN, and infinities give the
// limits.
Halide::Expr activate(const Halide::Expr& x, const Halide::Expr& which);

}  // namespace sylvite::generators
