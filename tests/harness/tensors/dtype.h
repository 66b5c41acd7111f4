// Element types as run-time values, so that one compiled test serves them all.
#pragma once

#include <sylvite/sylvite.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

namespace sylvite_test {

enum class Dtype : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  u8,
  i8,
  i32,
  i64,
  u32,
  u64,
  boolean
};
using enum Dtype;

inline constexpr std::array kFloatTypes = {f16, bf16, f32, f64};
inline constexpr std::array kHalfTypes = {f16, bf16};
inline constexpr std::array kComplexTypes = {c64, c128};
inline constexpr std::array kIndexTypes = {i32, i64, u32, u64};

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

std::string name_of(Dtype dtype);
std::size_t size_of(Dtype dtype);
sylvite_dtype to_api(Dtype dtype);
bool same(sylvite_dtype reported, Dtype dtype);

// A complex element is two real parts, and any other is its own one part.
bool is_complex(Dtype dtype);
Dtype part_of(Dtype dtype);

// One part: of a complex element, the one at that address.
double load(Dtype dtype, const std::byte* element);
void store(Dtype dtype, std::byte* element, double value);

// The rest is for floating-point types. Rounding is to nearest, ties to even.
double round_to(Dtype dtype, double value);
double ulp(Dtype dtype, double value);
double largest(Dtype dtype);
double smallest_normal(Dtype dtype);
Dtype accumulator_of(Dtype dtype);

}  // namespace sylvite_test
