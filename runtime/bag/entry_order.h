// The step between checking a call's entries and a gradient or a renorm. Brings each row's entries
// together, as the sorted keys of generators/bag/entry_order.h. On the CPU that is plain C++, and
// on CUDA it is kernels, for which the host does not wait.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/bag/entry_list.h"
#include "runtime/staging/plane.h"

namespace sylvite::runtime {

// Keeps only the entries whose row is among its bag's `max_indices`.
struct Winners {
  const Tensor& max_indices;
  std::int64_t first_row;
};

// The last key is one to leave out.
struct SortedKeys {
  Elements keys;
  std::int64_t count;
  Elements spare;  // Room for as many again.

  [[nodiscard]] KernelBuffer buffer() const { return {keys, {{count, 1}}}; }
};

struct EntryOrder {
  // `storage` has room for twice one more key than there are entries. `winners` may be null.
  SortedKeys (*sort)(Worker& worker, const EntryList& entries, std::int64_t rows,
                     const Winners* winners, Elements storage);

  // Writes, as int32, the key at which each of the table's rows begins, and where the last ends.
  void (*group_all_rows)(Worker& worker, const SortedKeys& sorted, std::int64_t rows,
                         Elements bounds);

  // The same for only the rows that have keys, which it also lists and counts. Returns the number
  // of groups that it has bounded, which is enough and fits `rows`.
  std::int64_t (*group_named_rows)(Worker& worker, const SortedKeys& sorted, const Tensor& rows,
                                   const Tensor& count, Elements bounds);
};

extern const EntryOrder kCpuEntryOrder;
extern const EntryOrder kCudaEntryOrder;

inline const EntryOrder& entry_order(const Worker& worker) {
  return worker.on_cuda() ? kCudaEntryOrder : kCpuEntryOrder;
}

// CUDA's steps, for keys that are made elsewhere. The second gives, for each key, how many distinct
// rows there are up to it, as int64, in `room` or the spare keys.
SortedKeys sort_keys_on_cuda(Worker& worker, SortedKeys keys);
Elements count_rows_on_cuda(Worker& worker, const SortedKeys& sorted, Elements room);

// The CPU's sort, given the row of each entry, or a negative number to leave it out.
SortedKeys sort_rows(Worker& worker, std::span<const std::int32_t> named, std::int64_t rows,
                     Elements storage);

inline std::int64_t room_for_keys(std::int64_t entries) { return 2 * (entries + 1); }

}  // namespace sylvite::runtime
