// The words by which the build lists the scan's kernels, and the runtime finds them.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// A kernel's input is elements in `columns`, `rows` or rows of aligned `vectors`, or else it is
// sums, of which the result is the `totals` or the `carries` that precede each.
enum class ScanJob : std::uint8_t { columns, rows, vectors, totals, carries };

enum class ScanKind : std::uint8_t { real, complex, shares, gradient };

}  // namespace sylvite::protocol
