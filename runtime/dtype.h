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
};

inline constexpr DType f16{SYLVITE_FLOAT, 16};
inline constexpr DType bf16{SYLVITE_BFLOAT, 16};
inline constexpr DType f32{SYLVITE_FLOAT, 32};
inline constexpr DType f64{SYLVITE_FLOAT, 64};
inline constexpr DType i32{SYLVITE_INT, 32};
inline constexpr DType i64{SYLVITE_INT, 64};

constexpr DType accumulator_for(DType type) { return type.bits == 16 ? f32 : type; }

std::ostream& operator<<(std::ostream& stream, DType type);

// These throw, naming the argument.
void check_float(const char* name, DType type);
void check_index(const char* name, DType type);
// `type` is `operand_type` or f32, as weights may be.
void check_same_or_f32(const char* name, DType type, const char* operand, DType operand_type);
// `type` is `operand_type` or its accumulator's, as results may be.
void check_same_or_wide(const char* name, DType type, const char* operand, DType operand_type);

}  // namespace sylvite::runtime
