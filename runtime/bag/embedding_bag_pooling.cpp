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

  constexpr std::int64_t kLongestTrailer = 8;  // A quantised row's scale and bias, in bytes.
  const bool whole_rows = std::abs(table.column_stride) <= kMaxExtent;
  const std::int64_t columns = whole_rows ? to.columns : 1;
  const Axis row =
      whole_rows && table.columns > 1 ? Axis{table.columns, table.column_stride} : Axis{1, 1};
  for (std::int64_t column = 0; column < to.columns; column += columns) {
    worker.run(kernel.run,
               KernelBuffer(or_unread(table.first + column * table.column_stride),
                            {row, {rows, table.row_stride}, {kLongestTrailer, row.stride}}),
               KernelBuffer(or_unread(winners.first), {{columns, 1}, {rows, winners.row_stride}}),
               integers(entries.rows, count),
               KernelBuffer(or_unread(entries.weights), {{count, 1}}),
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
    return pool(worker, pooling, dense_copy(worker, table, copy), entries, to);
  }
  const DType type = table.first.type;
  const bool is_addressable = to.places == nullptr && (to.column_stride == 1 || to.columns == 1) &&
                              std::abs(to.row_stride) <= kMaxExtent;
  const bool can_round = pooling.variant == Pooling::sum && type.bits == 16 &&
                         to.first.type == type && is_addressable &&
                         has_f16_casts(worker.target.isa);
  BagKernel kernel =
      find_kernel(embedding_bag_kernels, worker.target,
                  {can_round ? Pooling::rounded : pooling.variant, pooling.format.form(), type});
  // An autoscheduled kernel might follow the entry that stands in for none.
  if (pooling.tuned != nullptr && entries.count() > 0) {
    const auto tuned = as_row<BagKernel>(*pooling.tuned);
    if (tuned.variant == pooling.variant) kernel = tuned;
  }
  const DType result = to.first.type == i64 ? i64 : accumulator_for(type);
  if (is_addressable && (to.first.type == result || kernel.variant == Pooling::rounded)) {
    run(worker, kernel, pooling, table, entries, to);
    return kernel.name;
  }

  // A few bags at a time, so that their results are still in the cache when they are copied.
  constexpr std::int64_t kCachedBytes = 64 << 10;
  const std::int64_t most = std::min(ceil_div(kCachedBytes, to.columns * result.bytes()), to.rows);
  const Lease dense(worker.scratch, result, most * to.columns);
  for (std::int64_t bag = 0; bag < to.rows; bag += most) {
    const Entries some{std::min(most, to.rows - bag), entries.bounds + bag, entries.sizes + bag,
                       entries.rows, entries.weights};
    run(worker, kernel, pooling, table, some, Matrix::dense(dense, some.bags, to.columns));
    write_rows(worker, dense, to.slice(bag, some.bags));
  }
  return kernel.name;
}

Matrix dense_copy(Worker& worker, const Matrix& from, Elements room) {
  convert(worker, from.first, room,
          {{from.columns, {from.column_stride, 1}}, {from.rows, {from.row_stride, from.columns}}});
  return Matrix::dense(room, from.rows, from.columns);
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
