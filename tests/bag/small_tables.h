// Tables whose results can be read at a glance.
#pragma once

#include <cstdint>

#include "harness/tensors/tensor.h"

namespace sylvite_test {

// Repeats each value across its row, to put a one-column case through the vector kernels too.
inline Values widened(const Values& column, std::int64_t width) {
  Values values;
  for (const double value : column) values.insert(values.end(), width, value);
  return values;
}

inline Tensor table_of(Dtype dtype, const Values& column, std::int64_t width = 1) {
  return Tensor(dtype, {std::ssize(column), width}).assign(widened(column, width));
}

inline Tensor decades(Dtype dtype = f32) { return table_of(dtype, {1, 10, 100, 1000}); }

}  // namespace sylvite_test
