// Vectorisable maths for f32 and f64. Halide's own exp and log are wrong at inf and NaN in f32,
// and are scalar calls in f64.
//
// Halide compiles with fast-math, which may reorder arithmetic and assumes finite values. The
// `exact_` operations opt out one at a time, so that polynomials still fuse into FMAs.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

Halide::Expr constant(Halide::Type type, double value);

Halide::Expr exact_add(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_sub(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_mul(const Halide::Expr& a, const Halide::Expr& b);
Halide::Expr exact_less(const Halide::Expr& a, const Halide::Expr& b);

// Both give `fallback` on a tie or if either is NaN, which makes each one x86 instruction.
Halide::Expr larger_or(const Halide::Expr& candidate, const Halide::Expr& fallback);
Halide::Expr smaller_or(const Halide::Expr& candidate, const Halide::Expr& fallback);

// A select that does not evaluate `value`, and so makes none of its loads, unless it has to.
Halide::Expr only_if(const Halide::Expr& condition, const Halide::Expr& value,
                     const Halide::Expr& otherwise);

// The larger of the two, `so_far` on a tie, and NaN if either is NaN.
Halide::Expr running_max(const Halide::Expr& so_far, const Halide::Expr& next);

// significand * 2^exponent, where the exponent is a whole number held as a float, so that the
// range is far beyond the type's own.
struct Scaled {
  Halide::Expr significand;
  Halide::Expr exponent;
};

// exp(x), with a significand between 0.7 and 1.42. Always finite: x is first clamped to a
// magnitude (2^29 in f32, 2^58 in f64) at which its ulp exceeds the log of any count.
Scaled scaled_exp(const Halide::Expr& x);

// The log of a value whose significand is positive and normal.
Halide::Expr scaled_log(const Scaled& value);

// 2^exponent for a whole exponent <= 0. It stops falling where a factor becomes negligible, well
// before products with it turn subnormal and slow.
Halide::Expr shrink_factor(const Halide::Expr& exponent);

}  // namespace sylvite::generators
