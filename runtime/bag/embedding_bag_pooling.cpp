#include "runtime/bag/embedding_bag_pooling.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/dispatch/kernel.h"
#include "runtime/dispatch/tuning.h"
#include "runtime/staging/convert.h"
#include "tables/embedding_bag.h"

namespace sylvite::runtime {

namespace {

using BagKernel = decltype(embedding_bag_kernels)::value_type;

KernelBuffer integers(std::int32_t* data, std::int64_t count) {
  return {{reinterpret_cast<std::byte*>(data), i32}, {{count, 1}}};
}

void run(Worker& worker, const BagKernel& kernel, const PoolingOptions& pooling,
         const Matrix& table, const Entries& entries, const Matrix& to) {
  // Kernels refuse null and empty buffers, even those that they will not read.
  const auto or_unread = [&](Elements e) {
    return e.data != nullptr ? e : Elements{to.first.data, e.type};
  };
  const std::int64_t count = std::max(entries.count(), 1);
  const std::int64_t rows = std::max<std::int64_t>(table.rows, 1);

  const Matrix winners =
      pooling.winners != nullptr ? Matrix::of(*pooling.winners) : Matrix{{nullptr, i64}};

  const bool whole_rows = std::abs(table.column_stride) <= kMaxExtent;
  const std::int64_t columns = whole_rows ? to.columns : 1;
  for (std::int64_t column = 0; column < to.columns; column += columns) {
    worker.run(
        kernel.run,
        KernelBuffer(
            or_unread(table.first + column * table.column_stride),
            {{whole_rows ? table.columns : 1, table.column_stride}, {rows, table.row_stride}}),
        KernelBuffer(or_unread(winners.first), {{columns, 1}, {rows, winners.row_stride}}),
        integers(entries.rows, count), KernelBuffer(or_unread(entries.weights), {{count, 1}}),
        integers(entries.bounds, entries.bags + 1), integers(entries.sizes, entries.bags),
        pooling.mean, pooling.first_row, pooling.has_long_bags,
        KernelBuffer(to.first + column, {{columns, 1}, {entries.bags, to.row_stride}}));
  }
}

}  // namespace

const char* pool(Worker& worker, const PoolingOptions& pooling, const Matrix& table,
                 const Entries& entries, const Matrix& to) {
  if (to.columns == 0) return "";
  if (pooling.format.is_quantised() && std::abs(table.column_stride) > kMaxExtent) {
    // A column cannot be pooled apart from its row's scale.
    const Lease copy(worker.scratch, u8, table.rows * table.columns);
    convert(worker, table.first, copy,
            {{table.columns, {table.column_stride, 1}},
             {table.rows, {table.row_stride, table.columns}}});
    return pool(worker, pooling, Matrix::dense(copy, table.rows, table.columns), entries, to);
  }
  const DType type = table.first.type;
  BagKernel kernel = find_kernel(embedding_bag_kernels, worker.target,
                                 {pooling.variant, pooling.format.form(), type});
  // An autoscheduled kernel might follow the entry that stands in for none.
  if (pooling.tuned != nullptr && entries.count() > 0) {
    const auto tuned = as_row<BagKernel>(*pooling.tuned);
    if (tuned.variant == pooling.variant) kernel = tuned;
  }
  const DType result = to.first.type == i64 ? i64 : accumulator_for(type);
  if (to.first.type == result && to.places == nullptr &&
      (to.column_stride == 1 || to.columns == 1) && std::abs(to.row_stride) <= kMaxExtent) {
    run(worker, kernel, pooling, table, entries, to);
    return kernel.name;
  }

  const Lease dense(worker.scratch, result, to.rows * to.columns);
  run(worker, kernel, pooling, table, entries, Matrix::dense(dense, to.rows, to.columns));
  write_rows(worker, dense, to);
  return kernel.name;
}

void write_rows(Worker& worker, Elements dense, const Matrix& to) {
  if (to.places == nullptr) {
    return convert(worker, dense, to.first,
                   {{to.columns, {1, to.column_stride}}, {to.rows, {to.columns, to.row_stride}}});
  }
  const DType type = to.first.type;
  const Lease rounded(worker.scratch, type, type == dense.type ? 0 : to.rows * to.columns);
  if (rounded.data != nullptr) {
    write_rows(worker, dense, Matrix::dense(rounded, to.rows, to.columns));
    dense = rounded;
  }
  const std::int64_t run = to.column_stride == 1 ? to.columns : 1;
  for (std::int64_t row = 0; row < to.rows; ++row) {
    for (std::int64_t column = 0; column < to.columns; column += run) {
      std::memcpy((to.first + (to.places[row] * to.row_stride + column * to.column_stride)).data,
                  (dense + (row * to.columns + column)).data, run * type.bytes());
    }
  }
}

}  // namespace sylvite::runtime
