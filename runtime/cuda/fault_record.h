// Where a kernel leaves the first bad index, offset or row, in host memory, so that looking for one
// needs neither a copy nor a wait.
#pragma once

#include <cstdint>
#include <optional>

#include "protocol/faults.h"
#include "runtime/dispatch/kernel.h"

namespace sylvite::runtime::cuda {

// The operators whose kernels can find a fault.
enum class Culprit : std::uint8_t {
  embedding_bag,
  embedding_bag_tables,
  embedding_bag_backward,
  embedding_renorm,
  pack_table,
  softmax,
  update_rows,
  embedding_bag_tables_backward
};

// Kernels read all indices and offsets as signed, which changes no valid one. The message for a bad
// one needs its real type, so the types pass through the kernel in one word with the culprit.
int origin_word(Culprit culprit, DType indices, DType offsets);

struct Fault {
  Culprit culprit;
  DType indices, offsets;
  std::int32_t lookup;  // Or -1.
  protocol::FaultSite where;
  std::int64_t position;
  std::int64_t limit;       // The number of indices or of rows; for a row, its codes' bits.
  std::int64_t bag_length;  // 0 for 1-D indices.
  std::int64_t value;
  std::int64_t previous;  // The offset before, or the position of a repeated row's first index.
};

// The fields are 32 bits to a word, in that order, and a written word has bit 32 set: the host may
// look while a kernel is halfway. A kernel writes only if word 0 is clear.
class FaultRecord {
 public:
  static constexpr int kWords = protocol::kFaultWords;

  // Both need the device's context current.
  FaultRecord();
  ~FaultRecord();
  FaultRecord(const FaultRecord&) = delete;
  FaultRecord& operator=(const FaultRecord&) = delete;

  // As a kernel takes them.
  [[nodiscard]] KernelBuffer first_word() const { return {{on_device_, kWord}, {}}; }
  [[nodiscard]] KernelBuffer whole(std::int64_t writers = 1) const {
    return {{on_device_, kWord}, {{kWords, 1}, {writers, 0}}};
  }

  // Empties the record if it is complete.
  std::optional<Fault> take();

 private:
  static constexpr DType kWord{SYLVITE_UINT, 64};

  std::uint64_t* words_ = nullptr;
  std::byte* on_device_ = nullptr;
};

}  // namespace sylvite::runtime::cuda
