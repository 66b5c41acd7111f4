#include "runtime/core/index_faults.h"

#include <string>

#include "runtime/core/error.h"

namespace sylvite::runtime {

namespace {

std::string as_written(std::int64_t value, DType type) {
  if (type == u32) return std::to_string(static_cast<std::uint32_t>(value));
  return type == u64 ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
}

}  // namespace

void check_offset(std::int64_t i, std::int64_t offset, DType type, std::int64_t previous,
                  std::int64_t entries) {
  const auto refuse = [&](const auto&... rule) {
    invalid("offsets[", i, "] is ", as_written(offset, type), ", but ", rule...);
  };
  if (i == 0 && offset != 0) refuse("it must be 0");
  if (offset > entries || (offset < 0 && type.code == SYLVITE_UINT)) {
    refuse("there are ", entries, " indices");
  }
  if (i > 0 && offset < previous) {
    refuse("offsets[", i - 1, "] is ", previous, " and offsets may not decrease");
  }
}

void check_row(std::int64_t entry, std::int64_t bag_length, std::int64_t index, DType type,
               std::int64_t rows, bool is_window) {
  if (index >= 0 && index < rows) return;
  const std::string position = bag_length == 0 ? std::to_string(entry)
                                               : std::to_string(entry / bag_length) + ", " +
                                                     std::to_string(entry % bag_length);
  fail(SYLVITE_INDEX_OUT_OF_RANGE, "indices[", position, "] is ", as_written(index, type), ", but ",
       is_window ? "the whole table" : "weight", " has ", rows, " rows");
}

void check_length(std::int64_t i, std::int64_t length, DType type, std::int64_t width) {
  if (length >= 0 && length <= width) return;
  invalid("lengths[", i, "] is ", as_written(length, type), ", but it must be from 0 to ", width);
}

void report_repeated_row(std::int64_t row, std::int64_t entry, std::int64_t later) {
  invalid("indices[", entry, "] and indices[", later, "] are both ", row,
          ", but no row may repeat: coalesce the gradient first");
}

void report_unpackable_row(std::int64_t row, int code_bits) {
  invalid("weight's row ", row, " holds a NaN or an infinity, or a range that does not fit the ",
          code_bits == 8 ? "f32 scale of an 8-bit" : "f16 scale and bias of a 4-bit", " table");
}

}  // namespace sylvite::runtime
