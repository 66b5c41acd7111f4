#include "runtime/index_faults.h"

#include <string>

#include "runtime/error.h"

namespace sylvite::runtime {

void check_offset(std::int64_t i, std::int64_t offset, std::int64_t previous,
                  std::int64_t entries) {
  if (i == 0 && offset != 0) invalid("offsets[0] is ", offset, ", but it must be 0");
  if (i > 0 && offset < previous) {
    invalid("offsets[", i, "] is ", offset, ", but offsets[", i - 1, "] is ", previous,
            " and offsets may not decrease");
  }
  if (offset > entries) {
    invalid("offsets[", i, "] is ", offset, ", but there are ", entries, " indices");
  }
}

void report_index(std::int64_t entry, std::int64_t bag_length, std::int64_t index,
                  std::int64_t rows, bool is_window) {
  const std::string position = bag_length == 0 ? std::to_string(entry)
                                               : std::to_string(entry / bag_length) + ", " +
                                                     std::to_string(entry % bag_length);
  fail(SYLVITE_INDEX_OUT_OF_RANGE, "indices[", position, "] is ", index, ", but ",
       is_window ? "the whole table" : "weight", " has ", rows, " rows");
}

void report_unpackable_row(std::int64_t row, int code_bits) {
  invalid("weight's row ", row, " holds a NaN or an infinity, or a range that does not fit the ",
          code_bits == 8 ? "f32 scale of an 8-bit" : "f16 scale and bias of a 4-bit", " table");
}

}  // namespace sylvite::runtime
