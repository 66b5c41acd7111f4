#include <bit>
#include <utility>

#include "runtime/bag/entry_order.h"
#include "tables/entry_count.h"
#include "tables/entry_distinct.h"
#include "tables/entry_groups.h"
#include "tables/entry_keys.h"
#include "tables/entry_merge.h"
#include "tables/entry_tiles.h"

namespace sylvite::runtime {

namespace {

SortedKeys sort(Worker& worker, const EntryList& entries, std::int64_t /*rows*/,
                const Winners* winners, Elements storage) {
  SortedKeys sorted{storage, entries.count() + 1, storage + (entries.count() + 1)};
  const Tensor none("", {nullptr, i64}, {0, 0}, {0, 0});
  const Plane max_indices(worker, winners != nullptr ? winners->max_indices : none,
                          StandIn::For::input);
  worker.run(entry_keys_kernels.front().run, entries.rows_buffer(), entries.count(),
             winners != nullptr, max_indices.buffer_or(sorted.spare.data),
             max_indices.matrix().empty() ? 0 : max_indices.inner().extent, entries.owners_buffer(),
             winners != nullptr ? winners->first_row : 0, sorted.buffer());
  return sort_keys_on_cuda(worker, sorted);
}

void group_all_rows(Worker& worker, const SortedKeys& sorted, std::int64_t rows, Elements bounds) {
  worker.run(entry_groups_kernels.front().run, sorted.buffer(), std::int64_t{1} << 32, 0,
             KernelBuffer(bounds, {{rows + 1, 1}}));
}

std::int64_t group_named_rows(Worker& worker, const SortedKeys& sorted, const Tensor& rows,
                              const Tensor& count, Elements bounds) {
  const Lease third(worker.scratch, i64, sorted.count);
  KernelBuffer running(count_rows_on_cuda(worker, sorted, third), {{sorted.count, 1}});
  KernelBuffer begins(bounds, {{rows.count + 1, 1}});
  worker.run(entry_groups_kernels.front().run, running, 1, 1, begins);
  const auto write = [&](bool gives_count, Elements to, Axis axis) {
    worker.run(entry_distinct_kernels.front().run, sorted.buffer(), running, begins, gives_count,
               KernelBuffer(to, {axis}));
  };
  write(true, count.elements(), {1, 1});
  if (rows.empty()) return 0;
  const Plane listed(worker, rows, StandIn::For::output);
  write(false, listed.first(), listed.inner());
  listed.write_back(worker);
  return rows.count;
}

}  // namespace

SortedKeys sort_keys_on_cuda(Worker& worker, SortedKeys keys) {
  const auto pass = [&](auto* kernel, auto... run_bits) {
    worker.run(kernel, keys.buffer(), run_bits..., KernelBuffer(keys.spare, {{keys.count, 1}}));
    std::swap(keys.keys, keys.spare);
  };
  const auto& tiles = entry_tiles_kernels.front();
  pass(tiles.run);
  for (int bits = std::countr_zero(static_cast<unsigned>(tiles.tile_rows));
       std::int64_t{1} << bits < keys.count; ++bits) {
    pass(entry_merge_kernels.front().run, bits);
  }
  return keys;
}

Elements count_rows_on_cuda(Worker& worker, const SortedKeys& sorted, Elements room) {
  const auto& add = entry_count_kernels.front();
  std::array<Elements, 2> turns = {sorted.spare, room};
  Elements counts = sorted.keys;
  for (std::int64_t step = 1; step == 1 || step < sorted.count; step *= add.tile_rows) {
    worker.run(add.run, KernelBuffer(counts, {{sorted.count, 1}}), step,
               KernelBuffer(turns[0], {{sorted.count, 1}}));
    counts = turns[0];
    std::swap(turns[0], turns[1]);
  }
  return counts;
}

const EntryOrder kCudaEntryOrder{sort, group_all_rows, group_named_rows};

}  // namespace sylvite::runtime
