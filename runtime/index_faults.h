// The messages for bad offsets and indices, whichever backend found them.
#pragma once

#include <cstdint>

namespace sylvite::runtime {

// Throws if offsets[i] is bad, given that those before it are not.
void check_offset(std::int64_t i, std::int64_t offset, std::int64_t previous, std::int64_t entries);

// `bag_length` is 0 for 1-D indices.
[[noreturn]] void report_index(std::int64_t entry, std::int64_t bag_length, std::int64_t index,
                               std::int64_t rows, bool is_window);

}  // namespace sylvite::runtime
