// Where a kernel leaves the first bad index or offset, in host memory, so that looking for one
// needs neither a copy nor a wait.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/tensor.h"

namespace sylvite::runtime::cuda {

struct Fault {
  enum class In : std::uint8_t { indices, offsets, indices_of_window };

  In where;
  std::int64_t position;
  std::int64_t limit;       // The number of indices, or of rows.
  std::int64_t bag_length;  // 0 for 1-D indices.
  std::int64_t value;
  std::int64_t previous;  // The offset before.
};

// The fields are 32 bits to a word, in that order, and a written word has bit 32 set: the host may
// look while a kernel is halfway. A kernel writes only if word 0 is clear.
class FaultRecord {
 public:
  static constexpr int kWords = 8;

  // Both need the device's context current.
  FaultRecord();
  ~FaultRecord();
  FaultRecord(const FaultRecord&) = delete;
  FaultRecord& operator=(const FaultRecord&) = delete;

  [[nodiscard]] Elements on_device() const { return {on_device_, {SYLVITE_UINT, 64}}; }

  // Empties the record if it is complete.
  std::optional<Fault> take();

 private:
  std::uint64_t* words_ = nullptr;
  std::byte* on_device_ = nullptr;
};

}  // namespace sylvite::runtime::cuda
