// Element types. A call's checks test them, and they are then part of the key that finds a kernel.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <iosfwd>

namespace sylvite::runtime {

struct DType {
  std::uint8_t code;
  std::uint8_t bits;

  bool operator==(const DType&) const = default;
  [[nodiscard]] constexpr std::int64_t bytes() const { return bits / 8; }
  [[nodiscard]] constexpr bool is_complex() const { return code == SYLVITE_COMPLEX; }
  [[nodiscard]] constexpr DType as_signed() const { return {SYLVITE_INT, bits}; }
  // The type of a complex number's two parts, or else the type itself.
  [[nodiscard]] constexpr DType part() const {
    return is_complex() ? DType{SYLVITE_FLOAT, static_cast<std::uint8_t>(bits / 2)} : *this;
  }
};

inline constexpr DType f16{SYLVITE_FLOAT, 16};
inline constexpr DType bf16{SYLVITE_BFLOAT, 16};
inline constexpr DType f32{SYLVITE_FLOAT, 32};
inline constexpr DType f64{SYLVITE_FLOAT, 64};
inline constexpr DType c64{SYLVITE_COMPLEX, 64};
inline constexpr DType c128{SYLVITE_COMPLEX, 128};
inline constexpr DType u8{SYLVITE_UINT, 8};
inline constexpr DType u32{SYLVITE_UINT, 32};
inline constexpr DType u64{SYLVITE_UINT, 64};
inline constexpr DType i8{SYLVITE_INT, 8};
inline constexpr DType i16{SYLVITE_INT, 16};
inline constexpr DType i32{SYLVITE_INT, 32};
inline constexpr DType i64{SYLVITE_INT, 64};

// Unsigned integers are the bytes or words of a quantised table.
constexpr DType accumulator_for(DType type) {
  if (type == i8) return i32;
  return type.bits == 16 || type.code == SYLVITE_UINT ? f32 : type;
}

std::ostream& operator<<(std::ostream& stream, DType type);

constexpr bool is_float(DType type) {
  return type == f32 || type == f64 || type == f16 || type == bf16;
}

// These throw, naming the argument.
void check_float(const char* name, DType type);
void check_index(const char* name, DType type);
// `type` is `operand_type` or f32, as weights may be.
void check_same_or_f32(const char* name, DType type, const char* operand, DType operand_type);
// `type` is `operand_type` or its accumulator's, as results may be.
void check_same_or_wide(const char* name, DType type, const char* operand, DType operand_type);

}  // namespace sylvite::runtime
