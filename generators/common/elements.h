// The first and last step of every kernel: elements are widened as they are loaded, and rounded as
// they are stored. bf16 is stored as uint16, because Halide's own bfloat casts lose NaN.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// f32 for the 16-bit floats and for quantised tables, int32 for int8, and otherwise the type
// itself.
Halide::Type accumulator_for(Halide::Type stored);

// From storage to the accumulator's type, exactly.
Halide::Expr widen(const Halide::Expr& stored);

// From an accumulator to storage: rounds to nearest even, and keeps NaN.
Halide::Expr round_to(Halide::Type stored, const Halide::Expr& value);

// The same, but a finite value that would overflow f16 becomes the largest there is.
Halide::Expr round_to_finite(Halide::Type stored, const Halide::Expr& value);

// Whether the target does. Otherwise those casts are emulated in integer arithmetic.
Halide::Expr casts_f16_in_hardware();

}  // namespace sylvite::generators
