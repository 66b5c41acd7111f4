#include "generators/common/elements.h"

#include "schedules/passes/intrinsics.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

bool is_bf16(Type stored) { return stored == UInt(16); }

Expr round_to_bf16(const Expr& value) {
  const Expr bits = reinterpret<uint32_t>(value);
  const Expr rounded = bits + 0x7fff + ((bits >> 16) & 1);
  // Rounding could carry a NaN's payload into the sign, or truncation leave infinity.
  const Expr quiet_nan = bits | 0x400000;
  return cast<uint16_t>(select(is_nan(value), quiet_nan, rounded) >> 16);
}

// Halide would emulate the cast by itself, but with a warning for every kernel.
Expr f16_cast(Type to, const Expr& value, const Expr& emulated) {
  return select(casts_f16_in_hardware(), cast(to, value), emulated);
}

}  // namespace

Expr casts_f16_in_hardware() {
  return target_has_feature(Target::F16C) || target_has_feature(Target::ARMFp16) ||
         target_has_feature(Target::CUDA);
}

Type accumulator_for(Type stored) {
  if (stored == Int(8)) return Int(32);
  return stored.bits() == 16 || stored.is_uint() ? Float(32) : stored;
}

Expr widen(const Expr& stored) {
  if (is_bf16(stored.type())) return reinterpret<float>(cast<uint32_t>(stored) << 16);
  if (stored.type() != Float(16)) return cast(accumulator_for(stored.type()), stored);
  return f16_cast(Float(32), stored, emulated_f16_to_f32(stored));
}

Expr round_to(Type stored, const Expr& value) {
  if (is_bf16(stored)) return round_to_bf16(value);
  if (stored != Float(16)) return cast(stored, value);
  // Halide's emulation takes NaN for infinity.
  const Expr bits = reinterpret<uint16_t>(emulated_f32_to_f16(value));
  return f16_cast(stored, value, reinterpret(stored, select(is_nan(value), 0x7fff, bits)));
}

Expr round_to_finite(Type stored, const Expr& value) {
  if (stored != Float(16)) return round_to(stored, value);
  constexpr float kLargest = 65504;
  return round_to(stored, select(is_finite(value), clamp(value, -kLargest, kLargest), value));
}

}  // namespace sylvite::generators
