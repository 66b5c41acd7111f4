// Shapes, and the ways of laying one out in memory that every operator is tried on.
#pragma once

#include <sylvite/sylvite.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace sylvite_test {

using Shape = std::vector<std::int64_t>;
using Strides = std::vector<std::int64_t>;

enum class Layout : std::uint8_t {
  row_major,
  column_major,
  transposed,   // The last two dimensions are swapped.
  padded_rows,  // A block of columns out of a wider array.
  every_other,  // No two elements are neighbours.
  reversed,     // Every stride is negative.
};

inline constexpr std::array kLayouts = {Layout::row_major,   Layout::column_major,
                                        Layout::transposed,  Layout::padded_rows,
                                        Layout::every_other, Layout::reversed};

// Where one dimension goes, when dimensions are placed from the innermost outwards.
struct Placement {
  std::size_t dim;
  std::int64_t step = 1;     // Between its elements. Negative runs backwards.
  std::int64_t padding = 0;  // Behind its last element.
};

Strides strides_for(const Shape& shape, const std::vector<Placement>& innermost_first);
Strides strides_for(const Shape& shape, Layout layout);

// Each element's distance from the first, in row-major order.
std::vector<std::int64_t> element_offsets(const Shape& shape, const Strides& strides);

std::int64_t element_count(const Shape& shape);
Shape sizes_of(const sylvite_shape& shape);
std::string to_string(const Shape& shape);

}  // namespace sylvite_test
