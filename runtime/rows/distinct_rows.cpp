#include "runtime/rows/distinct_rows.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "runtime/bag/entry_order.h"
#include "runtime/core/index_faults.h"
#include "runtime/cuda/gpu.h"
#include "tables/find_repeats.h"
#include "tables/repeats_report.h"
#include "tables/verdict.h"

namespace sylvite::runtime {

DistinctRows::DistinctRows(Worker& worker, const std::optional<Tensor>& indices, std::int64_t rows)
    : every_row_(worker.scratch, i32,
                 indices || worker.on_cuda() ? 1 : rows + protocol::kIndexRoom),
      verdict_(worker.scratch, i32, 1) {
  if (!indices) {
    auto* const first = every_row_.as<std::int32_t>();
    if (!worker.on_cuda()) std::iota(first, first + rows, 0);
    return;
  }
  const BagEntries named{.indices = *indices, .bags = 1, .rows = rows, .total_rows = rows};
  list_.emplace(worker, named, EntryList::Wanted{}, cuda::Culprit::update_rows);
  worker.on_cuda() ? check_on_cuda(worker, rows, indices->type) : check_on_cpu(worker, rows);
}

void DistinctRows::check_on_cpu(Worker& worker, std::int64_t rows) const {
  const std::span named(list_->rows().as<std::int32_t>(), list_->count());
  if (std::ranges::adjacent_find(named, std::greater_equal()) == named.end()) return;
  const Lease storage(worker.scratch, i64, room_for_keys(list_->count()));
  const SortedKeys sorted = kCpuEntryOrder.sort(worker, *list_, rows, nullptr, storage);
  const std::span keys(sorted.keys.as<std::int64_t>(), sorted.count);
  const auto row_of = [](std::int64_t key) { return key >> 32; };
  if (const auto twice = std::ranges::adjacent_find(keys, {}, row_of); twice != keys.end()) {
    report_repeated_row(row_of(twice[0]), twice[0] & INT32_MAX, twice[1] & INT32_MAX);
  }
}

void DistinctRows::check_on_cuda(Worker& worker, std::int64_t rows, DType index_type) const {
  const Lease storage(worker.scratch, i64, room_for_keys(list_->count()));
  const SortedKeys sorted = kCudaEntryOrder.sort(worker, *list_, rows, nullptr, storage);
  const Lease found(worker.scratch, i32, sorted.count);
  KernelBuffer faults(found, {{sorted.count, 1}});
  const cuda::FaultRecord& record = worker.gpu->fault_record();
  worker.run(find_repeats_kernels.front().run, sorted.buffer(), faults);
  worker.run(repeats_report_kernels.front().run,
             cuda::origin_word(cuda::Culprit::update_rows, index_type, index_type), sorted.buffer(),
             faults, record.first_word(), record.whole());
  worker.run(verdict_kernels.front().run, faults, verdict());
}

}  // namespace sylvite::runtime
