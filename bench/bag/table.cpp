#include "bag/table.h"

#include <cstddef>
#include <cstring>
#include <map>
#include <random>

#include "trial/elements.h"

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

std::string stored_type(TableFormat format) { return format == TableFormat::floats ? "" : "u8"; }

}  // namespace

TableFormat format_of(const Workload& workload) {
  const std::map<std::string, TableFormat> by_bits = {{"8", TableFormat::rowwise_8bit},
                                                      {"4", TableFormat::rowwise_4bit}};
  return workload.has("bits") ? by_bits.at(workload.text("bits")) : TableFormat::floats;
}

template <class Scale>
void Table::draw_scales_and_biases(int levels) const {
  std::byte* const data = memory<std::byte>().data();
  std::minstd_rand generator;
  std::uniform_real_distribution<float> range(1, 2);
  for (std::int64_t end = row_bytes_; end <= bytes(); end += row_bytes_) {
    Tail<Scale> tail;
    store(range(generator) / levels, tail.scale);
    store(range(generator) / -2, tail.bias);
    std::memcpy(data + end - sizeof tail, &tail, sizeof tail);
  }
}

template <class Scale>
double Table::decoded(std::int64_t row, int code) const {
  Tail<Scale> tail;
  std::memcpy(&tail, &memory<std::byte>()[(row + 1) * row_bytes_ - sizeof tail], sizeof tail);
  return code * load(tail.scale) + load(tail.bias);
}

Table::Table(const Array& stored, std::int64_t width, TableFormat format)
    : Array(stored), format_(format), width_(width), row_bytes_(shape().at(1) * element_bytes()) {}

Table Table::input(Trial& trial, const std::string& name, const Shape& shape, TableFormat format) {
  Table table(trial.input(name, stored_shape(shape, format), stored_type(format)), shape.at(1),
              format);
  if (format == TableFormat::rowwise_8bit) table.draw_scales_and_biases<float>(256);
  if (format == TableFormat::rowwise_4bit) table.draw_scales_and_biases<Float16>(16);
  return table;
}

Table Table::output(Trial& trial, const std::string& name, const Shape& shape, TableFormat format) {
  return {trial.output(name, stored_shape(shape, format), stored_type(format)), shape.at(1),
          format};
}

double Table::value(std::int64_t row, std::int64_t column) const {
  if (format_ == TableFormat::floats) return get(row * width_ + column);
  const auto byte = [&](std::int64_t i) { return static_cast<int>(get(row * row_bytes_ + i)); };
  if (format_ == TableFormat::rowwise_8bit) return decoded<float>(row, byte(column));
  return decoded<Float16>(row, byte(column / 2) >> (column % 2 * 4) & 15);
}

}  // namespace sylvite::bench
