// linear_recurrence's form, and the scan's generators for it.
#include <limits>
#include <string>

#include "generators/common/maths.h"
#include "generators/scan/scan_generator.h"
#include "protocol/recurrence.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

Expr bits_of(const Expr& x) { return reinterpret(UInt(x.type().bits()), x); }
// Fast-math need not tell -0 from 0, so these work on the bits alone.
Expr is_zero(const Expr& x) { return bits_of(x) << 1 == 0; }

Expr with_sign_of(const Expr& sign, const Expr& size) {
  const int highest = sign.type().bits() - 1;
  return reinterpret(size.type(), bits_of(size) | bits_of(sign) >> highest << highest);
}

// A product of a's is 0 only if one of them is, since a 0 stops an infinity or NaN and a small
// number does not. So it shrinks no further than the least normal number.
Expr times(const Expr& product, const Expr& a) {
  const Type type = a.type();
  const Expr least = constant(type, type.bits() == 32 ? std::numeric_limits<float>::min()
                                                      : std::numeric_limits<double>::min());
  // From then on only its sign changes, or each step would make a subnormal, which is slow on x86.
  const Expr shrinks = target_has_feature(Target::CUDA) || exact_less(least, abs(product));
  const Expr next = exact_mul(product, select(shrinks, a, with_sign_of(a, constant(type, 1))));
  return select(is_zero(product) || is_zero(a), constant(type, 0),
                with_sign_of(next, larger_or(least, abs(next))));
}

ScanForm linear_recurrence(const std::string& /*name*/, Type type) {
  const auto plus = [](const Fields& sum, const Fields& later) {
    const Expr &b = later[0], &a = later[1];
    return Fields{select(is_zero(a), b, a * sum[0] + b), times(sum[1], a)};
  };
  return {.description = &protocol::kLinearRecurrence,
          .type = type,
          .term = [](const Fields& element) { return element; },
          .plus = plus,
          .value = [](const Fields& sum, const Fields&) { return Fields{sum[0]}; }};
}

}  // namespace
}  // namespace sylvite::generators

SYLVITE_REGISTER_SCAN(sylvite::generators::linear_recurrence, recurrence_)
