// The last step of a call on bags on the CPU: given checked entries, it runs the kernel, for any
// layout of table and result.
#pragma once

#include <cstdint>

#include "runtime/bag/embedding_bag_entries.h"
#include "runtime/core/tensor.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

struct Matrix {
  Elements first;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;

  static Matrix of(const Tensor& t) {
    return {t.elements(), t.sizes[0], t.sizes[1], t.strides[0], t.strides[1]};
  }
  static Matrix dense(Elements first, std::int64_t rows, std::int64_t columns) {
    return {first, rows, columns, columns, 1};
  }
  [[nodiscard]] Matrix slice(std::int64_t row, std::int64_t count) const {
    return {first + row * row_stride, count, columns, row_stride, column_stride};
  }
};

struct PoolingOptions {
  Pooling variant;
  bool mean = false;
  std::int64_t first_row = 0;  // What argmax adds to a row.
  TableFormat format{};
  const Tensor* winners = nullptr;  // For routed. Its rows are contiguous.
  const TunedKernel* tuned = nullptr;
};

// Pools each bag into a row of `to`, and returns the kernel's name.
const char* pool(Worker& worker, const PoolingOptions& pooling, const Matrix& table,
                 const Entries& entries, const Matrix& to);

}  // namespace sylvite::runtime
