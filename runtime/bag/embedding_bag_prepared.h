// Before a call on CUDA pools anything, this queues the kernels that check its entries: see
// generators/bag/embedding_bag_entries.h.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <tuple>

#include "protocol/table_description.h"
#include "runtime/bag/embedding_bag.h"
#include "runtime/cuda/fault_record.h"
#include "runtime/dispatch/kernel.h"

namespace sylvite::runtime {

using protocol::TableDescription;

// All of the device's memory, as a kernel's argument, and where in that some elements are.
inline Elements origin_of_memory(DType type) {
  return {std::bit_cast<std::byte*>(protocol::kOrigin), type};
}
inline KernelBuffer all_memory(DType type) {
  return {origin_of_memory(type), {{1, 1}, {1, 1}, {1, 1 << protocol::kPageBits}}};
}
inline std::int64_t offset_in_memory(Elements first) {
  return (std::bit_cast<std::intptr_t>(first.data) - protocol::kOrigin) / first.type.bytes();
}

// Puts up to kMostLookups descriptions, none larger than a table's, in the device's memory.
void send_descriptions(Worker& worker, std::span<const std::byte> descriptions, Elements to);

// The tables of one launch.
class DescribedTables {
 public:
  using List = SmallVector<TableDescription, protocol::kMostLookups>;

  // Several are sent to the device.
  DescribedTables(Worker& worker, const List& list, std::int64_t bags);

  // For an argument that a kernel will not use.
  [[nodiscard]] Elements unused(DType type) const { return {on_device_.data, type}; }

  template <class Function, class... Arguments>
  void run(Function* kernel, Arguments&&... arguments) const {
    constexpr int kWords = protocol::kLookupWords;
    std::apply(
        [&](auto... words) {
          worker_.run(kernel, words..., KernelBuffer(on_device_, {{kWords, 1}, {count_, kWords}}),
                      bags_, arguments...);
        },
        std::bit_cast<std::array<std::int64_t, kWords>>(first_));
  }

 private:
  Worker& worker_;
  TableDescription first_;
  std::int64_t count_;
  std::int64_t bags_;
  Lease on_device_;
};

// Checked bags, numbered through the tables, with one to spare after each table's last.
struct BagLists {
  Elements bounds;
  std::int64_t bags;
  Elements rows;
  std::int64_t entries;
  std::int64_t longest;  // No bag is longer.

  [[nodiscard]] KernelBuffer bounds_buffer() const { return {bounds, {{bags + 1, 1}}}; }
  [[nodiscard]] KernelBuffer rows_buffer() const { return {rows, {{entries, 1}}}; }

  // See generators/bag/bag_pieces.h. There are no pieces if no bag can be long.
  [[nodiscard]] std::int64_t stretch() const;
  [[nodiscard]] std::int64_t pieces() const;

  void count_sizes(Worker& worker, Elements sizes, std::int64_t stride) const;
  // `entries` is one table's, as (length, bags) or (entries, 1).
  void find_owners(Worker& worker, Elements owners, Axis inner, Axis outer) const;
};

// What the checks have found, as in protocol/faults.h. Some later launch must relay it to the host.
struct Findings {
  Elements words;
  std::int64_t blocks;

  [[nodiscard]] KernelBuffer buffer() const {
    constexpr int kWords = protocol::kFindingWords;
    return {words, {{kWords, 1}, {std::max<std::int64_t>(blocks, 1), kWords}}};
  }
};

class PreparedEntries : public BagLists {
 public:
  // The room that a table takes in the prepared array. That of a launch is at most kMaxEntries.
  static std::int64_t room_for(const BagEntries& table);
  static std::int64_t room_for_entries(const BagEntries& table);
  static void check_room(const BagEntries& table);

  // A fault reaches the host by a launch of its own, or else the caller passes on findings().
  enum class Relay : std::uint8_t { now, by_caller };

  // The tables have the same types of indices and of offsets. This fills in the part of each one's
  // lookup that is about its entries.
  PreparedEntries(Worker& worker, std::span<const BagEntries* const> tables,
                  DescribedTables::List list, cuda::Culprit culprit, Relay relay = Relay::now);

  [[nodiscard]] const DescribedTables& lookups() const { return lookups_; }
  [[nodiscard]] Findings findings() const { return {findings_, blocks()}; }

 private:
  // Fills in `list`, and this object's BagLists.
  DescribedTables::List& lay_out(std::span<const BagEntries* const> tables,
                                 DescribedTables::List& list);

  [[nodiscard]] std::int64_t blocks() const {
    return (first_entry_ + entries) / protocol::kCheckedInBlock;
  }

  std::int64_t first_entry_;
  Lease prepared_;
  DescribedTables lookups_;
  Lease findings_;
};

inline DType offsets_type(const BagEntries& table) {
  return table.offsets ? table.offsets->type : table.indices.type;
}

}  // namespace sylvite::runtime
