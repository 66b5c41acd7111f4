// Vectorisable maths for f32 and f64. Halide's own exp and log are wrong at inf and NaN in f32,
// and are scalar calls in f64.
#pragma once

#include <Halide.h>

#include <vector>

#include "schedules/passes/intrinsics.h"

namespace sylvite::generators {

// Both give `fallback` on a tie or if either is NaN, which makes each one x86 instruction.
Halide::Expr larger_or(const Halide::Expr& candidate, const Halide::Expr& fallback);
Halide::Expr smaller_or(const Halide::Expr& candidate, const Halide::Expr& fallback);

// The larger of the two, `so_far` on a tie, and NaN if either is NaN.
Halide::Expr running_max(const Halide::Expr& so_far, const Halide::Expr& next);

// A sum, and what rounding has added to it.
struct Rounded {
  Halide::Expr sum;
  Halide::Expr excess;
};

Rounded add_to_either(const Halide::Expr& a, const Halide::Expr& b);
// Cheaper. The excess is exact if a is the larger, and otherwise off by a rounding of b.
Rounded add_to_larger(const Halide::Expr& a, const Halide::Expr& b);

// A lane's number, from 0 to 255, in a form that Halide cannot see through but LLVM can. Halide
// would take apart a vector that is read at such places, and weave it together through memory. LLVM
// makes it one shuffle. Promise a place's bounds: on Arm, LLVM does not work out a clamp.
Halide::Expr hidden_from_halide(const Halide::Expr& lane);

// Lowest power first.
Halide::Expr polynomial(const Halide::Expr& x, const std::vector<double>& coefficients);

// significand * 2^exponent, where the exponent is a whole number held as a float, so that the
// range is far beyond the type's own.
struct Scaled {
  Halide::Expr significand;
  Halide::Expr exponent;
};

// exp(x), with a significand between 0.7 and 1.42. Always finite: x is first clamped to a
// magnitude (2^29 in f32, 2^58 in f64) at which its ulp exceeds the log of any count.
Scaled scaled_exp(const Halide::Expr& x);

// The exponent that scaled_exp() would give, for |x| < 2^14.
Halide::Expr exponent_of_exp(const Halide::Expr& x);

// exp(x) / 2^exponent, for |x| < 2^14 and a result that is normal. Cheaper, and keeps NaN.
Halide::Expr exp_over(const Halide::Expr& x, const Halide::Expr& exponent);

// exp(x), for an x that cannot overflow. It is 0 where it would be subnormal, and keeps NaN.
Halide::Expr flushed_exp(const Halide::Expr& x);

// The same for 2^x, which takes a third fewer instructions.
Halide::Expr flushed_exp2(const Halide::Expr& x);

// The same value, with a significand between 0.7 and 1.42. That given must be positive and normal.
Scaled normalised(const Scaled& value);

// The log of such a value. `offset` is added first, so that it may cancel without loss.
Halide::Expr scaled_log(const Scaled& value, const Halide::Expr& offset = {});

// The same for (1 + r) * 2^k, where 1 + r is such a significand. r may be too small to add to 1.
Halide::Expr log_of_parts(const Halide::Expr& r, const Halide::Expr& k,
                          const Halide::Expr& offset = {});

// A shorter pair, for processors that fuse a multiplication with an addition, and for exponents
// below 2^15 in size. The first is exp(x) / 2^exponent, for an x that is not NaN and cannot
// overflow, and is 0 where it would be subnormal.
Halide::Expr fused_exp_over(const Halide::Expr& x, const Halide::Expr& exponent);
// The second is in two steps, which a schedule may give a loop each. It never steps down.
struct LogArgument {
  Halide::Expr r, k;  // As for log_of_parts().
};
LogArgument log_argument(const Scaled& value);
Halide::Expr fused_log(const LogArgument& x);

// 2^exponent for a whole exponent, or 0 if that would be subnormal.
Halide::Expr power_of_two(const Halide::Expr& exponent);

// 2^exponent for a whole exponent <= 0. It stops falling where a factor becomes negligible, well
// before products with it turn subnormal and slow.
Halide::Expr shrink_factor(const Halide::Expr& exponent);

}  // namespace sylvite::generators
