// Where a call ends if its data is bad: the messages for offsets, indices and rows, whichever
// backend found them.
#pragma once

#include <cstdint>

#include "runtime/core/dtype.h"
#include "runtime/core/error.h"

namespace sylvite::runtime {

// An index or offset is carried as int64, whatever its `type`. So one that is unsigned and very
// large may arrive here as a negative number, and the message gives it as the caller wrote it.

// Throws if offsets[i] is bad, given that those before it are not.
void check_offset(std::int64_t i, std::int64_t offset, DType type, std::int64_t previous,
                  std::int64_t entries);

// Throws if the index is outside the table. `bag_length` is 0 for 1-D indices.
void check_row(std::int64_t entry, std::int64_t bag_length, std::int64_t index, DType type,
               std::int64_t rows, bool is_window);

// Throws unless one of softmax's lengths, counted in row-major order, fits a row.
void check_length(std::int64_t i, std::int64_t length, DType type, std::int64_t width);

[[noreturn]] void report_repeated_row(std::int64_t row, std::int64_t entry, std::int64_t later);

[[noreturn]] void report_unpackable_row(std::int64_t row, int code_bits);

// Runs `body`, and says in any failure which of a call's lookups it was, unless `number` is -1.
template <class Body>
decltype(auto) in_lookup(std::int64_t number, Body body) try {
  return body();
} catch (const Failure& failure) {
  if (number < 0) throw;
  fail(failure.status(), "lookups[", number, "]: ", failure.what());
}

}  // namespace sylvite::runtime
