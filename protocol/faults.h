// How kernels mark entries that do not count, and say where they found bad data.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// In place of an entry's row. Anything lower is a fault: see generators/common/first_fault.h.
inline constexpr std::int32_t kSkipped = -1;
inline constexpr std::int32_t kOutsideWindow = -2;

enum FaultSite : std::uint8_t { kInIndices, kInOffsets, kInIndicesOfWindow, kInRow, kInLengths };

// The fields of a fault, of 32 bits each. runtime/cuda/fault_record.h names them.
inline constexpr int kFaultWords = 10;

// A block of threads checks this many of a bag call's offsets or indices. Its *findings* are the
// lowest of the checked values and then, if that is a fault, the fault's fields.
inline constexpr int kCheckedInBlock = 1024;
inline constexpr int kFindingWords = 1 + kFaultWords;
// How many threads look through the findings. At most one of them writes the record.
inline constexpr int kRelayThreads = 64;

}  // namespace sylvite::protocol
