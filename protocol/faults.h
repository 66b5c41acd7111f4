// How kernels mark entries that do not count, and say where they found bad data.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// In place of an entry's row. Anything lower is a fault: see generators/common/first_fault.h.
inline constexpr std::int32_t kSkipped = -1;
inline constexpr std::int32_t kOutsideWindow = -2;

enum FaultSite : std::uint8_t { kInIndices, kInOffsets, kInIndicesOfWindow, kInRow, kInLengths };

}  // namespace sylvite::protocol
