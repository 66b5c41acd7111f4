#include "harness/tensors/dtype.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sylvite_test {
namespace {

struct Format {
  const char* name;
  sylvite_dtype api;
  int fraction_bits;
  int max_exponent;

  [[nodiscard]] int min_exponent() const { return 1 - max_exponent; }

  // Subnormals share the lowest exponent.
  [[nodiscard]] int exponent_of(double value) const {
    return value == 0 ? min_exponent()
                      : std::clamp(std::ilogb(value), min_exponent(), max_exponent);
  }
};

constexpr std::uint8_t kDlpackBool = 6;

const Format& format_of(Dtype dtype) {
  static constexpr auto kFormats = std::to_array<Format>({
      {"f16", {SYLVITE_FLOAT, 16, 1}, 10, 15},
      {"bf16", {SYLVITE_BFLOAT, 16, 1}, 7, 127},
      {"f32", {SYLVITE_FLOAT, 32, 1}, 23, 127},
      {"f64", {SYLVITE_FLOAT, 64, 1}, 52, 1023},
      {"c64", {SYLVITE_COMPLEX, 64, 1}, 23, 127},
      {"c128", {SYLVITE_COMPLEX, 128, 1}, 52, 1023},
      {"uint8", {SYLVITE_UINT, 8, 1}},
      {"int8", {SYLVITE_INT, 8, 1}},
      {"int32", {SYLVITE_INT, 32, 1}},
      {"int64", {SYLVITE_INT, 64, 1}},
      {"uint32", {SYLVITE_UINT, 32, 1}},
      {"uint64", {SYLVITE_UINT, 64, 1}},
      {"bool", {kDlpackBool, 8, 1}},
  });
  return kFormats.at(static_cast<std::size_t>(dtype));
}

constexpr int kHalfSign = 0x8000;

int half_infinity(const Format& format) {
  return (2 * format.max_exponent + 1) << format.fraction_bits;
}

// The bits of a magnitude count its steps from zero, so rounding up carries into the exponent.
std::uint16_t encode_half(const Format& format, double value) {
  const int infinity = half_infinity(format);
  if (std::isnan(value)) return infinity | 1 << (format.fraction_bits - 1);
  const int exponent = format.exponent_of(value);
  const double steps = ((exponent - format.min_exponent()) << format.fraction_bits) +
                       std::rint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  return (std::signbit(value) ? kHalfSign : 0) | static_cast<int>(std::min(steps, 1.0 * infinity));
}

double decode_half(const Format& format, std::uint16_t bits) {
  const int steps = bits & ~kHalfSign;
  const double sign = (bits & kHalfSign) != 0 ? -1 : 1;
  if (steps > half_infinity(format)) return kNaN;
  if (steps == half_infinity(format)) return sign * kInf;
  const int binade = std::max((steps >> format.fraction_bits) - 1, 0);
  return sign * std::ldexp(steps - (binade << format.fraction_bits),
                           binade + format.min_exponent() - format.fraction_bits);
}

template <class T>
T read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void write(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

}  // namespace

std::string name_of(Dtype dtype) { return format_of(dtype).name; }
std::size_t size_of(Dtype dtype) { return to_api(dtype).bits / 8; }
sylvite_dtype to_api(Dtype dtype) { return format_of(dtype).api; }

bool same(sylvite_dtype reported, Dtype dtype) {
  const sylvite_dtype wanted = to_api(dtype);
  return reported.code == wanted.code && reported.bits == wanted.bits && reported.lanes == 1;
}

bool is_complex(Dtype dtype) { return to_api(dtype).code == SYLVITE_COMPLEX; }

Dtype part_of(Dtype dtype) {
  if (dtype == c64) return f32;
  return dtype == c128 ? f64 : dtype;
}

double load(Dtype dtype, const std::byte* element) {
  switch (dtype) {
    case f16:
    case bf16:
      return decode_half(format_of(dtype), read<std::uint16_t>(element));
    case f32:
    case c64:
      return read<float>(element);
    case f64:
    case c128:
      return read<double>(element);
    case i8:
      return read<std::int8_t>(element);
    case i32:
      return read<std::int32_t>(element);
    case i64:
      return static_cast<double>(read<std::int64_t>(element));
    case u32:
      return read<std::uint32_t>(element);
    case u64:
      return static_cast<double>(read<std::uint64_t>(element));
    case u8:
    case boolean:
      return read<std::uint8_t>(element);
  }
  return kNaN;
}

void store(Dtype dtype, std::byte* element, double value) {
  switch (dtype) {
    case f16:
    case bf16:
      return write(element, encode_half(format_of(dtype), value));
    case f32:
    case c64:
      return write(element, static_cast<float>(value));
    case f64:
    case c128:
      return write(element, value);
    case u8:
      return write(element, static_cast<std::uint8_t>(value));
    case i8:
      return write(element, static_cast<std::int8_t>(value));
    case i32:
      return write(element, static_cast<std::int32_t>(value));
    case i64:
      return write(element, static_cast<std::int64_t>(value));
    case u32:  // A negative value wraps, as it would in a caller's arithmetic.
      return write(element, static_cast<std::uint32_t>(static_cast<std::int64_t>(value)));
    case u64:
      return write(element, static_cast<std::uint64_t>(static_cast<std::int64_t>(value)));
    case boolean:
      return write(element, value != 0);
  }
}

double round_to(Dtype dtype, double value) {
  std::array<std::byte, sizeof(double)> element{};
  store(dtype, element.data(), value);
  return load(dtype, element.data());
}

double ulp(Dtype dtype, double value) {
  const Format& format = format_of(dtype);
  return std::ldexp(1.0, format.exponent_of(value) - format.fraction_bits);
}

double largest(Dtype dtype) { return std::ldexp(2 - ulp(dtype, 1), format_of(dtype).max_exponent); }
double smallest_normal(Dtype dtype) { return std::ldexp(1.0, format_of(dtype).min_exponent()); }
Dtype accumulator_of(Dtype dtype) { return part_of(dtype) == f64 ? f64 : f32; }

}  // namespace sylvite_test
