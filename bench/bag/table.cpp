#include "table.h"

#include <cstring>
#include <map>
#include <random>

#include "elements.h"

namespace sylvite::bench {
namespace {

// What ends a quantised row.
template <class Scale>
struct Tail {
  Scale scale, bias;
};

Shape stored_shape(const Shape& shape, TableFormat format) {
  if (format == TableFormat::floats) return shape;
  const std::int64_t width = shape.at(1);
  return {shape[0], format == TableFormat::rowwise_8bit ? width + 8 : width / 2 + 4};
}

}  // namespace

TableFormat format_of(const Workload& workload) {
  const std::map<std::string, TableFormat> by_bits = {{"8", TableFormat::rowwise_8bit},
                                                      {"4", TableFormat::rowwise_4bit}};
  return workload.has("bits") ? by_bits.at(workload.text("bits")) : TableFormat::floats;
}

template <class Scale>
void Table::draw_scales_and_biases(int levels) {
  std::minstd_rand generator;
  std::uniform_real_distribution<float> range(1, 2);
  for (std::int64_t end = row_bytes_; end <= bytes(); end += row_bytes_) {
    Tail<Scale> tail;
    store(range(generator) / levels, tail.scale);
    store(range(generator) / -2, tail.bias);
    std::memcpy(data() + end - sizeof tail, &tail, sizeof tail);
  }
}

template <class Scale>
double Table::decoded(std::int64_t row, int code) const {
  Tail<Scale> tail;
  std::memcpy(&tail, data() + (row + 1) * row_bytes_ - sizeof tail, sizeof tail);
  return code * load(tail.scale) + load(tail.bias);
}

Table::Table(const std::string& type_name, const Shape& shape, TableFormat format)
    : Array(format == TableFormat::floats ? type_name : "u8", stored_shape(shape, format)),
      format_(format),
      width_(shape.at(1)),
      row_bytes_(bytes() / shape[0]) {
  if (format == TableFormat::rowwise_8bit) draw_scales_and_biases<float>(256);
  if (format == TableFormat::rowwise_4bit) draw_scales_and_biases<Float16>(16);
}

double Table::value(std::int64_t row, std::int64_t column) const {
  if (format_ == TableFormat::floats) return get(row * width_ + column);
  const auto byte = [&](std::int64_t i) { return static_cast<int>(data()[row * row_bytes_ + i]); };
  if (format_ == TableFormat::rowwise_8bit) return decoded<float>(row, byte(column));
  return decoded<Float16>(row, byte(column / 2) >> (column % 2 * 4) & 15);
}

}  // namespace sylvite::bench
