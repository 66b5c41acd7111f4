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
  const std::int64_t* places = nullptr;  // For a result, how many strides from `first` each row is.

  static Matrix of(const Tensor& t) {
    return {t.elements(), t.sizes[0], t.sizes[1], t.strides[0], t.strides[1]};
  }
  static Matrix result_of(const BagProblem& p) {
    return {p.out.elements(), p.bags, p.width(), p.out.strides[0], p.out.strides[1], p.out_rows};
  }
  static Matrix dense(Elements first, std::int64_t rows, std::int64_t columns) {
    return {first, rows, columns, columns, 1};
  }
  [[nodiscard]] Matrix slice(std::int64_t row, std::int64_t count) const {
    if (places != nullptr) return {first, count, columns, row_stride, column_stride, places + row};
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
  bool has_long_bags = false;  // On the whole, in the call.
};

// Pools each bag into a row of `to`, and returns the kernel's name.
const char* pool(Worker& worker, const PoolingOptions& pooling, const Matrix& table,
                 const Entries& entries, const Matrix& to);

Matrix dense_copy(Worker& worker, const Matrix& from, Elements room);

// Copies a dense matrix of the same shape, and rounds it if need be.
void write_rows(Worker& worker, Elements dense, const Matrix& to);

}  // namespace sylvite::runtime
