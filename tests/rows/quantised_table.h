// The stored format of row-wise quantised tables, one row at a time.
#pragma once

#include <sylvite/sylvite.h>

#include <array>
#include <cstdint>

#include "harness/tensors/expected.h"
#include "harness/tensors/random.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

inline constexpr std::int32_t k8Bit = SYLVITE_TABLE_ROWWISE_8BIT;
inline constexpr std::int32_t k4Bit = SYLVITE_TABLE_ROWWISE_4BIT;
inline constexpr std::array kQuantisedFormats = {k8Bit, k4Bit};

struct QuantisedRow {
  // With the multiplication and the addition fused, or not.
  [[nodiscard]] Bounded value(std::size_t column) const;

  Values codes;
  float scale;
  float bias;
};

std::int64_t packed_width(std::int32_t format, std::int64_t width);
std::int64_t unpacked_width(std::int32_t format, std::int64_t bytes);

QuantisedRow read_row(const Tensor& packed, std::int32_t format, std::int64_t row);

Tensor pack_reference(const Tensor& weight, std::int32_t format);
Expected unpack_reference(const Tensor& packed, std::int32_t format);

// Fills it with any codes, and with scales and biases that are small integers, so sums are exact.
Tensor packed_integers(Random& random, Tensor packed, std::int32_t format);

}  // namespace sylvite_test
