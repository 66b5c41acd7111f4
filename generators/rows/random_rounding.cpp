#include "generators/rows/random_rounding.h"

#include "generators/common/elements.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Each of the result's high bits depends on all of x. The multipliers are MurmurHash3's.
Expr scrambled(Expr x) {
  x = (x ^ (x >> 16)) * Expr(0x85ebca6bU);
  return (x ^ (x >> 13)) * Expr(0xc2b2ae35U);
}

// Noise in the lowest `dropped` bits carries into the others as often as those bits are full.
Expr without_low_bits(const Expr& value, int dropped, const Expr& noise) {
  const Expr bits = reinterpret<uint32_t>(value) + (noise >> (32 - dropped));
  return reinterpret<float>(bits & Expr(~0U << dropped));
}

}  // namespace

Expr noise_at(const Expr& key, const Expr& row, const Expr& column) {
  const Expr of_row = scrambled(cast<uint32_t>(row) + cast<uint32_t>(key));
  return scrambled((of_row ^ cast<uint32_t>(key >> 32)) +
                   cast<uint32_t>(column) * Expr(0x9e3779b9U));
}

Expr round_at_random(Type stored, const Expr& value, const Expr& noise) {
  if (stored.bits() != 16) return round_to(stored, value);
  Expr chosen = without_low_bits(value, 16, noise);
  if (stored == Float(16)) {
    // f16's subnormals are spaced as its least normal numbers are, so they are lifted among those.
    constexpr float kLeastNormal = 0x1p-14F;
    const Expr lift = select(abs(value) < kLeastNormal, kLeastNormal, 0.0F);
    const Expr size = without_low_bits(abs(value) + lift, 13, noise) - lift;
    const Expr sign = reinterpret<uint32_t>(value) & Expr(0x80000000U);
    chosen = reinterpret<float>(reinterpret<uint32_t>(size) | sign);
  }
  return round_to(stored, select(is_nan(value), value, chosen));
}

}  // namespace sylvite::generators
