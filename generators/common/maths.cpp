#include "generators/common/maths.h"

#include <cmath>
#include <numbers>
#include <vector>

namespace sylvite::generators {

using namespace Halide;

namespace {

struct Precision {
  int fraction_bits;
  int exponent_bias;
  double largest_argument;
  double negligible_exponent;
  double ln2_high;  // Has few enough bits that its product with a modest exponent is exact.
  double ln2_low;
  std::vector<double> exp_tail;  // (exp(r) - 1 - r) / r^2, for |r| <= 0.35.
  std::vector<double> log_tail;  // See log_near_one.
};

// The polynomials are minimax fits, lowest power first.
const Precision& precision_of(Type type) {
  static const Precision f32{
      .fraction_bits = 23,
      .exponent_bias = 127,
      .largest_argument = 0x1p29,
      .negligible_exponent = -64,
      .ln2_high = 0x1.63p-1,
      .ln2_low = -2.1219444005469057e-4,
      .exp_tail = {0.4999999305457603, 0.16666514841302493, 0.041668456038043325,
                   0.008369412906173844, 0.0013813169157854352},
      .log_tail = {-0.5000058443808839, 0.33335261646658454, -0.24961462488313385,
                   0.19888267330278817, -0.17326017243968936, 0.1633573494380328,
                   -0.100346625070766}};
  static const Precision f64{
      .fraction_bits = 52,
      .exponent_bias = 1023,
      .largest_argument = 0x1p58,
      .negligible_exponent = -128,
      .ln2_high = 0x1.62e42feep-1,
      .ln2_low = 0x1.a39ef35793c76p-33,
      .exp_tail = {0.5000000000000012, 0.16666666666666385, 0.041666666666519275,
                   0.008333333333507508, 0.0013888888946884358, 0.00019841269486402412,
                   2.4801489392402195e-05, 2.7557597050961024e-06, 2.763167208659613e-07,
                   2.4999010848009663e-08},
      .log_tail = {0.6666666666651384, 0.4000000008106464, 0.28571413191660805, 0.22223616010451588,
                   0.18116596929990805, 0.1689659759818728}};
  return type.bits() == 32 ? f32 : f64;
}

Expr bits_of(const Expr& x) { return reinterpret(UInt(x.type().bits()), x); }

// Lowest power first. This takes the fewest instructions, but they form one long chain.
Expr by_horner(const Expr& x, const std::vector<double>& coefficients) {
  Expr value = constant(x.type(), coefficients.back());
  for (auto i = std::ssize(coefficients) - 2; i >= 0; --i) {
    value = value * x + constant(x.type(), coefficients[i]);
  }
  return value;
}

// log(1 + r) for 1 + r in [sqrt(1/2), sqrt(2)). f32 takes a polynomial in r. f64 would need a long
// one, so it pays for a division and takes the series of 2 atanh(s).
Expr log_near_one(const Expr& r) {
  const std::vector<double>& tail = precision_of(r.type()).log_tail;
  if (r.type().bits() == 32) return polynomial(r, tail) * exact_mul(r, r) + r;
  const Expr s = r / exact_add(r, constant(r.type(), 2));
  return (polynomial(s * s, tail) * (s * s) + 2) * s;
}

// x - k ln 2
Expr reduced(const Expr& x, const Expr& k) {
  const Precision& precision = precision_of(x.type());
  const Expr most = exact_sub(x, exact_mul(k, constant(x.type(), precision.ln2_high)));
  const Expr low = constant(x.type(), precision.ln2_low);
  // In f64, fast-math has been seen to join the two parts of ln 2 again.
  return x.type().bits() == 64 ? exact_sub(most, exact_mul(k, low)) : most - k * low;
}

Expr exp_near_zero(const Expr& r) {
  return (polynomial(r, precision_of(r.type()).exp_tail) * r + 1) * r + 1;
}

// Adding this to a number rounds it, and leaves it in the sum's lowest bits as a biased exponent.
Expr exponent_former(Type type) {
  const Precision& precision = precision_of(type);
  return constant(type, std::ldexp(1.5, precision.fraction_bits) + precision.exponent_bias);
}

Expr power_from(const Expr& formed) {
  return reinterpret(formed.type(), bits_of(formed) << precision_of(formed.type()).fraction_bits);
}

// A positive, normal number as significand * 2^(biased - bias), where the split between binades is
// at sqrt(1/2) and not at 1.
struct Binade {
  explicit Binade(const Expr& x) {
    const Type type = x.type();
    const int shift = precision_of(type).fraction_bits;
    const double unit = std::ldexp(1, shift);
    const Expr root_half = bits_of(constant(type, std::numbers::sqrt2 / 2));
    const Expr moved = bits_of(x) + (bits_of(constant(type, 1)) - root_half);
    significand = reinterpret(type, (moved & constant(UInt(type.bits()), unit - 1)) + root_half);
    // Placing the exponent in the low bits of 2^shift converts it, which AVX2 cannot do for int64.
    biased = reinterpret(type, (moved >> shift) | bits_of(constant(type, unit)));
    bias = constant(type, unit + precision_of(type).exponent_bias);
  }

  Expr significand, biased, bias;
};

}  // namespace

Expr larger_or(const Expr& candidate, const Expr& fallback) {
  return select(exact_less(fallback, candidate), candidate, fallback);
}
Expr smaller_or(const Expr& candidate, const Expr& fallback) {
  return select(exact_less(candidate, fallback), candidate, fallback);
}

Expr running_max(const Expr& so_far, const Expr& next) {
  // All ones is a NaN, and an `or` is cheaper than a blend.
  const Type bits = UInt(next.type().bits());
  const Expr nan_mask = select(is_nan(next), bits.max(), bits.min());
  return reinterpret(next.type(), bits_of(larger_or(next, so_far)) | nan_mask);
}

Rounded add_to_either(const Expr& a, const Expr& b) {
  const Expr sum = exact_add(a, b);
  const Expr from_b = exact_sub(sum, a);
  return {sum, exact_add(exact_sub(exact_sub(sum, from_b), a), exact_sub(from_b, b))};
}

Rounded add_to_larger(const Expr& a, const Expr& b) {
  const Expr sum = exact_add(a, b);
  return {sum, exact_sub(exact_sub(sum, a), b)};
}

// Adding 2^23 puts the lane in the float's low bits. LLVM could not fold a plain cast on Arm.
Expr hidden_from_halide(const Expr& lane) {
  return reinterpret<int32_t>(exact_add(cast<float>(lane), 0x1p23F)) & 0xff;
}

Expr polynomial(const Expr& x, const std::vector<double>& coefficients) {
  const int count = static_cast<int>(coefficients.size());
  // Horner's rule in x^2, over pairs of terms, has half the latency. Only a GPU hides that by
  // itself.
  Expr value;
  for (int i = (count - 1) / 2 * 2; i >= 0; i -= 2) {
    Expr pair = constant(x.type(), coefficients[i]);
    if (i + 1 < count) pair += x * constant(x.type(), coefficients[i + 1]);
    value = value.defined() ? value * exact_mul(x, x) + pair : pair;
  }
  return select(target_has_feature(Target::CUDA), by_horner(x, coefficients), value);
}

Scaled scaled_exp(const Expr& x) {
  const Type type = x.type();
  const Precision& precision = precision_of(type);
  const Expr finite = smaller_or(larger_or(x, constant(type, -precision.largest_argument)),
                                 constant(type, precision.largest_argument));
  const Expr k = exponent_of_exp(finite);
  // Only for a huge x does rounding push this out of range, and then by about an ulp of x.
  return {exp_near_zero(clamp(reduced(finite, k), constant(type, -0.35), constant(type, 0.35))), k};
}

Expr exponent_of_exp(const Expr& x) { return round(x * constant(x.type(), std::numbers::log2e)); }

Expr exp_over(const Expr& x, const Expr& exponent) {
  const Expr former = exact_sub(exponent_former(x.type()), exponent);
  const Expr formed = exact_add(x * constant(x.type(), std::numbers::log2e), former);
  return exact_mul(exp_near_zero(reduced(x, exact_sub(formed, former))), power_from(formed));
}

Expr flushed_exp(const Expr& x) {
  const double lowest = -precision_of(x.type()).exponent_bias * std::numbers::ln2;
  return exp_over(larger_or(constant(x.type(), lowest), x), constant(x.type(), 0));
}

Expr flushed_exp2(const Expr& x) {
  const Type type = x.type();
  const Precision& precision = precision_of(type);
  std::vector<double> coefficients = {1, 1};
  coefficients.insert(coefficients.end(), precision.exp_tail.begin(), precision.exp_tail.end());
  for (std::size_t i = 1; i < coefficients.size(); ++i) {
    coefficients[i] *= static_cast<double>(std::pow(std::numbers::ln2_v<long double>, i));
  }
  const Expr finite = larger_or(constant(type, -precision.exponent_bias), x);
  const Expr formed = exact_add(finite, exponent_former(type));
  const Expr fraction = exact_sub(finite, exact_sub(formed, exponent_former(type)));
  return exact_mul(by_horner(fraction, coefficients), power_from(formed));
}

Expr fused_exp_over(const Expr& x, const Expr& exponent) {
  const Type type = x.type();
  const Precision& precision = precision_of(type);
  const Expr ln2 = constant(type, std::numbers::ln2);
  const Expr lowest = (exponent - precision.exponent_bias) * ln2;
  const Expr finite = max(lowest, x);
  const Expr former = exact_sub(exponent_former(type), exponent);
  const Expr formed = finite * constant(type, std::numbers::log2e) + former;
  const Expr k = exact_sub(formed, former);
  // What ln 2 loses to rounding is a thirtieth of an ulp in f32, and too much to ignore in f64.
  const Expr r = type.bits() == 32 ? finite - k * ln2 : reduced(finite, k);
  return exact_mul((by_horner(r, precision.exp_tail) * r + 1) * r + 1, power_from(formed));
}

Scaled normalised(const Scaled& value) {
  const Binade binade(value.significand);
  return {binade.significand, exact_add(value.exponent, exact_sub(binade.biased, binade.bias))};
}

LogArgument log_argument(const Scaled& value) {
  const Binade binade(value.significand);
  const Expr one = constant(binade.significand.type(), 1);
  return {exact_sub(binade.significand, one),
          exact_sub(binade.biased, exact_sub(binade.bias, value.exponent))};
}

// The last product is exact, or fast-math would add k ln 2 first, and round twice at its size.
Expr fused_log(const LogArgument& x) {
  const Type type = x.r.type();
  const bool is_f32 = type.bits() == 32;
  const Expr s = is_f32 ? x.r : exact_div(x.r, exact_add(x.r, constant(type, 2)));
  const Expr power = is_f32 ? s : exact_mul(s, s);
  const Expr quotient = by_horner(power, precision_of(type).log_tail) * power + (is_f32 ? 1 : 2);
  const Expr small = exact_mul(quotient, s);
  // On Arm, LLVM fuses even an exact product. This max prevents that, and changes no value.
  const Expr rounded = select(target_arch_is(Target::ARM), max(small, constant(type, -1)), small);
  return x.k * constant(type, std::numbers::ln2) + rounded;
}

Expr scaled_log(const Scaled& value, const Expr& offset) {
  const auto [f, k] = normalised(value);
  return log_of_parts(exact_sub(f, constant(f.type(), 1)), k, offset);
}

Expr log_of_parts(const Expr& r, const Expr& k, const Expr& offset) {
  const Precision& precision = precision_of(r.type());
  const Expr most = exact_mul(k, constant(r.type(), precision.ln2_high));
  return exact_add(offset.defined() ? exact_add(offset, most) : most,
                   k * constant(r.type(), precision.ln2_low) + log_near_one(r));
}

Expr power_of_two(const Expr& exponent) {
  const Type type = exponent.type();
  const Expr lowest = constant(type, -precision_of(type).exponent_bias);
  return power_from(exact_add(max(exponent, lowest), exponent_former(type)));
}

Expr shrink_factor(const Expr& exponent) {
  const Type type = exponent.type();
  const Expr lowest = constant(type, precision_of(type).negligible_exponent);
  return power_from(exact_add(max(exponent, lowest), exponent_former(type)));
}

}  // namespace sylvite::generators
