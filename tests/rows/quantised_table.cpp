#include "rows/quantised_table.h"

#include <algorithm>
#include <cmath>

namespace sylvite_test {
namespace {

struct Format {
  explicit Format(std::int32_t format)
      : bits(format == k8Bit ? 8 : 4), parameters(format == k8Bit ? f32 : f16) {}

  [[nodiscard]] int codes_per_byte() const { return 8 / bits; }
  [[nodiscard]] int last_code() const { return (1 << bits) - 1; }
  [[nodiscard]] int shift_of(std::int64_t column) const { return column % codes_per_byte() * bits; }
  [[nodiscard]] std::int64_t parameter_bytes() const { return size_of(parameters); }

  int bits;
  Dtype parameters;  // The type of the scale and the bias.
};

void write_row(const Tensor& packed, std::int32_t format, std::int64_t index,
               const QuantisedRow& row) {
  const Format layout(format);
  Bytes bytes(packed.shape()[1]);
  for (std::size_t column = 0; column < row.codes.size(); ++column) {
    const auto code = static_cast<std::byte>(static_cast<int>(row.codes[column]));
    bytes[column / layout.codes_per_byte()] |= code << layout.shift_of(column);
  }
  std::byte* const bias = bytes.data() + bytes.size() - layout.parameter_bytes();
  store(layout.parameters, bias - layout.parameter_bytes(), row.scale);
  store(layout.parameters, bias, row.bias);

  auto next = bytes.begin();
  for (std::byte* element : packed.slice(0, index, index + 1).elements()) *element = *next++;
}

// Each operation is in f32, and in PyTorch's order, because the last bit can decide a code.
QuantisedRow quantise(const Values& values, std::int32_t format) {
  const auto last_code = static_cast<float>(Format(format).last_code());
  const float lowest = values.empty() ? 0 : std::ranges::min(values);
  const float highest = values.empty() ? 0 : std::ranges::max(values);

  QuantisedRow row = {.bias = static_cast<float>(round_to(Format(format).parameters, lowest))};
  const float range = highest - row.bias;
  row.scale = static_cast<float>(round_to(Format(format).parameters, range / last_code));
  if (format == k4Bit && row.scale == 0) row.scale = 1;

  const float inverse = format == k8Bit ? last_code / (range + 1e-8F) : 1 / row.scale;
  for (const double value : values) {
    const float steps = (static_cast<float>(value) - row.bias) * inverse;
    row.codes.push_back(std::clamp(std::rint(steps), 0.0F, last_code));
  }
  return row;
}

}  // namespace

Bounded QuantisedRow::value(std::size_t column) const {
  const auto code = static_cast<float>(codes[column]);
  const double fused = std::fma(code, scale, bias);
  const double unfused = round_to(f32, round_to(f32, codes[column] * scale) + bias);
  return {fused, std::abs(fused - unfused)};
}

std::int64_t packed_width(std::int32_t format, std::int64_t width) {
  return width / Format(format).codes_per_byte() + 2 * Format(format).parameter_bytes();
}

std::int64_t unpacked_width(std::int32_t format, std::int64_t bytes) {
  return (bytes - packed_width(format, 0)) * Format(format).codes_per_byte();
}

QuantisedRow read_row(const Tensor& packed, std::int32_t format, std::int64_t row) {
  const Format layout(format);
  const Bytes bytes = packed.slice(0, row, row + 1).bytes();
  Values codes(unpacked_width(format, std::ssize(bytes)));
  for (std::size_t column = 0; column < codes.size(); ++column) {
    const std::byte code = bytes[column / layout.codes_per_byte()] >> layout.shift_of(column);
    codes[column] = std::to_integer<int>(code) & layout.last_code();
  }
  const std::byte* const bias = bytes.data() + bytes.size() - layout.parameter_bytes();
  return {codes, static_cast<float>(load(layout.parameters, bias - layout.parameter_bytes())),
          static_cast<float>(load(layout.parameters, bias))};
}

Tensor pack_reference(const Tensor& weight, std::int32_t format) {
  Tensor packed(u8, {weight.shape()[0], packed_width(format, weight.shape()[1])});
  for (std::int64_t row = 0; row < weight.shape()[0]; ++row) {
    write_row(packed, format, row, quantise(weight.slice(0, row, row + 1).values(), format));
  }
  return packed;
}

Expected unpack_reference(const Tensor& packed, std::int32_t format) {
  Expected expected = {{packed.shape()[0], unpacked_width(format, packed.shape()[1])}};
  for (std::int64_t index = 0; index < packed.shape()[0]; ++index) {
    const QuantisedRow row = read_row(packed, format, index);
    for (std::size_t column = 0; column < row.codes.size(); ++column) {
      expected.elements.push_back(row.value(column));
    }
  }
  return expected;
}

Tensor packed_integers(Random& random, Tensor packed, std::int32_t format) {
  Random source = random.unscripted();
  for (std::int64_t index = 0; index < packed.shape()[0]; ++index) {
    QuantisedRow row = {.codes = Values(unpacked_width(format, packed.shape()[1])),
                        .scale = static_cast<float>(source.pick({1, 2, -1})),
                        .bias = static_cast<float>(source.integer(-9, 9))};
    for (double& code : row.codes) code = source.integer(0, Format(format).last_code());
    write_row(packed, format, index, row);
  }
  return packed;
}

}  // namespace sylvite_test
