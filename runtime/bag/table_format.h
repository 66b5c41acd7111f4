// The sizes of quantised tables, as the checks and the shape functions need them.
// docs/bags.md has the formats.
#pragma once

#include <cstdint>

#include "protocol/bag.h"
#include "runtime/core/shape.h"

namespace sylvite::runtime {

struct TableFormat {
  int code_bits = 0;  // 0 for floats.

  [[nodiscard]] bool is_quantised() const { return code_bits != 0; }
  [[nodiscard]] std::int64_t trailer_bytes() const { return code_bits; }  // Two f32, or two f16.
  // As the list of kernels names it.
  [[nodiscard]] protocol::TableForm form() const {
    using enum protocol::TableForm;
    return !is_quantised() ? plain : (code_bits == 8 ? codes8 : codes4);
  }
};

// From a SYLVITE_TABLE_* value, given as the argument `name`.
TableFormat read_format(const char* name, std::int32_t format);

// Both check the table that they are given. That of floats is its own unpacked shape.
Shape unpacked_shape(const Shape& table, TableFormat format);
Shape packed_shape(const Shape& weight, TableFormat format);

}  // namespace sylvite::runtime
