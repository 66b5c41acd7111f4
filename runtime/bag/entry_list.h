// A whole call's entries, checked and written out in the device's memory, for the operators that
// take them in another order than bag by bag.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "runtime/bag/embedding_bag_prepared.h"

namespace sylvite::runtime {

class EntryList {
 public:
  struct Wanted {
    bool owners;
    bool sizes;
  };

  EntryList(Worker& worker, const BagEntries& entries, Wanted wanted, cuda::Culprit culprit);

  [[nodiscard]] std::int64_t count() const { return count_; }
  // As int32: a row of the window, or negative as in protocol/faults.h.
  [[nodiscard]] Elements rows() const { return prepared_ ? prepared_->rows : rows_; }
  // As int64: each entry's bag, or -1.
  [[nodiscard]] Elements owners() const { return owners_; }

  // Each has an element even if there are none, or they were not wanted.
  [[nodiscard]] KernelBuffer rows_buffer() const {
    return {rows(), {{std::max<std::int64_t>(count_, 1), 1}}};
  }
  [[nodiscard]] KernelBuffer owners_buffer() const { return {owners_, {{owners_room_, 1}}}; }
  [[nodiscard]] KernelBuffer sizes_buffer() const { return {sizes_, {{sizes_room_, 1}}}; }

 private:
  void list_on_cpu(Worker& leader, const BagEntries& entries, Wanted wanted) const;
  void list_bags(Worker& worker, const BagEntries& entries, Wanted wanted, std::int64_t first,
                 std::int64_t last) const;

  std::int64_t count_, owners_room_, sizes_room_;
  Lease rows_, owners_, sizes_;
  LeasedArray<std::int64_t> starts_;
  std::optional<PreparedEntries> prepared_;
};

}  // namespace sylvite::runtime
