// The messages for bad offsets, indices and rows, whichever backend found them.
#pragma once

#include <cstdint>

#include "runtime/error.h"

namespace sylvite::runtime {

// Throws if offsets[i] is bad, given that those before it are not.
void check_offset(std::int64_t i, std::int64_t offset, std::int64_t previous, std::int64_t entries);

// `bag_length` is 0 for 1-D indices.
[[noreturn]] void report_index(std::int64_t entry, std::int64_t bag_length, std::int64_t index,
                               std::int64_t rows, bool is_window);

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
