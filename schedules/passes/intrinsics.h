// The few expressions that Halide can compile but has no public way to write. Algorithms use them,
// and they are here because this folder alone knows Halide's IR classes.
#pragma once

#include <Halide.h>

#include <vector>

namespace sylvite::generators {

Halide::Expr constant(Halide::Type type, double value);

// Halide compiles with fast-math, which may reorder arithmetic and assumes finite values. These opt
// out one operation at a time, so that polynomials still fuse into FMAs.
Halide::Expr exact_add(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_sub(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_mul(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_div(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_less(const Halide::Expr& a, const Halide::Expr& b);

// A select that does not evaluate `value`, and so makes none of its loads, unless it has to.
Halide::Expr only_if(const Halide::Expr& condition, const Halide::Expr& value,
                     const Halide::Expr& otherwise);

// In a vector, only the lanes for which the condition holds are loaded. The others are undefined.
Halide::Expr masked_load(const Halide::Expr& condition, const Halide::Expr& load);

// Reads the buffer itself, and not the Func that Halide wraps around each input.
Halide::Expr read_directly(const Halide::ImageParam& buffer, const std::vector<Halide::Expr>& at);

// Casts in integer arithmetic, for processors without f16. The second takes NaN for infinity.
Halide::Expr emulated_f16_to_f32(const Halide::Expr& value);
Halide::Expr emulated_f32_to_f16(const Halide::Expr& value);

}  // namespace sylvite::generators
