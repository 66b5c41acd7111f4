// What the CUDA kernels are told about one table of a call. One table's comes as a kernel's
// arguments, and several tables' from device memory.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

struct TableDescription {
  // In elements. An offset is from kOrigin.
  std::int64_t table_offset, column_stride;
  std::int64_t indices_offset, indices_stride;
  std::int64_t offsets_offset, bag_stride;  // Of the offsets, or else of 2-D indices.
  std::int64_t weights_offset, weights_stride;
  std::int32_t row_stride;

  std::int32_t rows, width;
  std::int32_t total_rows, first_row;
  std::int32_t padding_row;  // Or -1.
  std::int32_t mean;
  std::int32_t entries;
  std::int32_t offset_count;  // 0 if there are no offsets.
  std::int32_t bag_length;    // 0 for 1-D indices.

  std::int32_t first_entry;   // Among those of all the tables.
  std::int32_t first_column;  // Of the output.
  std::int32_t number;        // For messages, or -1.
  std::int32_t unused;
};

// The same for a table whose gradient is made together with others'. Entries, rows and the groups
// of entries that make one row of a gradient are each numbered through all the tables.
struct GradientDescription {
  std::int64_t first_entry, first_row, first_group;
  std::int64_t rows;
  std::int64_t first_source;  // The row of grad_out, as all the tables see it, for its first bag.
  std::int64_t mean;
  std::int64_t has_weights, weights_offset, weights_stride;
  std::int64_t values_offset, values_stride;
  std::int64_t rows_offset, rows_stride, count_offset;  // Of a sparse gradient.
};
static_assert(sizeof(GradientDescription) <= sizeof(TableDescription));

inline constexpr int kGradientWords = sizeof(GradientDescription) / sizeof(std::int64_t);
inline constexpr int kLookupWords = sizeof(TableDescription) / sizeof(std::int64_t);
// As many as fit a kernel's 4 KB of arguments, which is how they get to device memory.
inline constexpr int kMostLookups = 32;
// How many columns a thread takes of rows that are not made of aligned vectors.
inline constexpr int kColumnsApart = 4;
// One launch reads many tensors, so it takes all of memory as a buffer. That may not start at null,
// and is in pages, since a coordinate is int32.
inline constexpr std::intptr_t kOrigin = 256;
inline constexpr int kPageBits = 20;

}  // namespace sylvite::protocol
