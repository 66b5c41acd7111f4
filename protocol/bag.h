// The words by which the build lists the bag's kernels, and the runtime finds them.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// `routed` is the gradient of max: a sum of only the elements whose winner is the entry's weight.
// `rounded` is a sum that the CPU stores in the table's own 16-bit type.
enum class Pooling : std::uint8_t { sum, weighted, max, argmax, routed, rounded };

// How a table is stored: as floats, or as the codes of docs/bags.md.
enum class TableForm : std::uint8_t { plain, codes8, codes4 };

// On the CPU, so many more indices can be read after the last that a kernel is given. They may have
// any value, since they only steer prefetches.
inline constexpr int kIndexRoom = 64;

// The fewest indices that the kernel which copies them takes.
inline constexpr int kFewestToNarrow = 32;

}  // namespace sylvite::protocol
