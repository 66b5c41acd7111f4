#include "harness/tensors/layout.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace sylvite_test {

Strides strides_for(const Shape& shape, const std::vector<Placement>& innermost_first) {
  Strides strides(shape.size());
  std::int64_t span = 1;
  for (const auto& [dim, step, padding] : innermost_first) {
    strides[dim] = span * step;
    span = span * std::abs(step) * std::max<std::int64_t>(shape[dim], 1) + padding;
  }
  return strides;
}

Strides strides_for(const Shape& shape, Layout layout) {
  if (shape.empty()) return {};
  std::vector<Placement> order;
  for (std::size_t dim = shape.size(); dim-- > 0;) order.push_back({dim});
  switch (layout) {
    case Layout::row_major:
      break;
    case Layout::column_major:
      std::reverse(order.begin(), order.end());
      break;
    case Layout::transposed:
      if (order.size() >= 2) std::swap(order[0], order[1]);
      break;
    case Layout::padded_rows:
      order.front().padding = 3;
      break;
    case Layout::every_other:
      order.front().step = 2;
      break;
    case Layout::reversed:
      for (Placement& placement : order) placement.step = -1;
      break;
  }
  return strides_for(shape, order);
}

std::vector<std::int64_t> element_offsets(const Shape& shape, const Strides& strides) {
  if (element_count(shape) == 0) return {};
  std::vector<std::int64_t> offsets = {0};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::vector<std::int64_t> finer;
    finer.reserve(offsets.size() * shape[dim]);
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < shape[dim]; ++i) finer.push_back(offset + i * strides[dim]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

Shape sizes_of(const sylvite_shape& shape) { return {shape.sizes, shape.sizes + shape.ndim}; }

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(size);
  }
  return text + ")";
}

}  // namespace sylvite_test
