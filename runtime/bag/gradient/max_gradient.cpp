#include "runtime/bag/gradient/max_gradient.h"

#include <algorithm>
#include <span>

#include "runtime/bag/embedding_bag_pooling.h"
#include "runtime/bag/entry_finders.h"
#include "runtime/bag/entry_order.h"
#include "runtime/staging/zeros.h"
#include "tables/embedding_bag_scatter.h"

namespace sylvite::runtime {

namespace {

// For each element of grad_out, what name(entry, row) makes of the entry that won it, and its row
// in the window. A value of max_indices that names no entry of its bag has no winner.
class Targets {
 public:
  template <class Name>
  Targets(Worker& leader, const BagGradients& p, Name name)
      : width_(p.grad_out.sizes[1]),
        starts_(leader.scratch, p.bags + 1),
        targets_(leader.scratch, i32, p.grad_out.count) {
    constexpr std::int64_t kTasksPerThread = 4;
    read_bag_starts(p, starts_.data());
    // A task has the bags that start among its share of the entries.
    const std::int64_t tasks = leader.threads() == 1 ? 1 : kTasksPerThread * leader.threads();
    const std::int64_t share = starts_[p.bags] / tasks + 1;
    leader.parallel_for(tasks, [&](Worker& worker, std::int64_t task) {
      const std::int64_t first = first_bag_from(task * share, 0, p.bags);
      const std::int64_t last = first_bag_from((task + 1) * share, first, p.bags);
      with_finder(worker, p, first, last,
                  [&](auto&& finder) { find_in_bags(worker, p, first, last, finder, name); });
    });
  }

  [[nodiscard]] std::int32_t* all() const { return targets_.as<std::int32_t>(); }

  // `sums` is in the accumulator's type.
  const char* scatter(Worker& worker, const BagGradients& p, const Matrix& sums) const {
    write_zeros(worker, sums.first,
                {{sums.columns, {sums.column_stride}}, {sums.rows, {sums.row_stride}}});
    if (sums.rows == 0) return "";
    const Plane grad_out(
        worker, p.grad_out, StandIn::For::input,
        p.grad_out.type.bits == 16 ? Plane::Copy::always : Plane::Copy::if_need_be);
    const auto& kernel =
        find_kernel(embedding_bag_scatter_kernels, worker.target, {.input = sums.first.type});
    worker.run(
        kernel.run, grad_out.buffer(), KernelBuffer(targets_, {{width_, 1}, {p.bags, width_}}),
        KernelBuffer(sums.first, {{width_, sums.column_stride}, {sums.rows, sums.row_stride}}));
    return kernel.name;
  }

 private:
  [[nodiscard]] std::int64_t first_bag_from(std::int64_t entry, std::int64_t first,
                                            std::int64_t last) const {
    return std::lower_bound(&starts_[first], &starts_[last], entry) - starts_.data();
  }

  // Calls `use` with the fastest finder for these bags. All give the same answers.
  template <class Use>
  void with_finder(Worker& worker, const BagGradients& p, std::int64_t first, std::int64_t last,
                   Use use) const {
    constexpr double kCyclesToSearchBag = 30, kEntriesSearchedInCycle = 12, kCyclesToListEntry = 2;
    constexpr std::int64_t kMostSlotsPerEntry = 16;
    const std::int64_t entries = starts_[last] - starts_[first];
    const double searching = static_cast<double>(last - first) * kCyclesToSearchBag +
                             static_cast<double>(entries) / kEntriesSearchedInCycle;
    if (static_cast<double>(width_) * searching <=
        static_cast<double>(entries) * kCyclesToListEntry)
      return use(EntriesBySearch());
    if (p.rows <= kMostSlotsPerEntry * entries)
      return use(EntriesByRow(worker, p.first_row, p.rows));
    std::int64_t longest = 0;
    for (std::int64_t bag = first; bag < last; ++bag) {
      longest = std::max(longest, starts_[bag + 1] - starts_[bag]);
    }
    use(EntriesByHash(worker, longest));
  }

  // A few bags at a time, so that their indices are still in the cache after they are checked.
  template <class Finder, class Name>
  void find_in_bags(Worker& worker, const BagGradients& p, std::int64_t bag, std::int64_t last,
                    Finder& finder, Name name) const {
    constexpr std::int64_t kCachedEntries = 2048;
    while (bag < last) {
      const std::int64_t begin = starts_[bag];
      const std::int64_t next = first_bag_from(begin + kCachedEntries, bag, last);
      const LeasedArray<std::int32_t> rows(worker.scratch, starts_[next] - begin + 1);
      read_rows(worker, p, begin, starts_[next], rows.data());
      for (; bag < next; ++bag) {
        finder.take_bag({&rows[starts_[bag] - begin], &rows[starts_[bag + 1] - begin]});
        find_in_bag(p, bag, finder, name);
      }
    }
  }

  template <class Finder, class Name>
  void find_in_bag(const BagGradients& p, std::int64_t bag, const Finder& finder, Name name) const {
    const Tensor& winners = *p.max_indices;
    const auto* const own = winners.elements().as<std::int64_t>() + bag * winners.strides[0];
    const std::int64_t padding = p.padding_row.value_or(-1);
    for (std::int64_t column = 0; column < width_; ++column) {
      const std::int64_t row = own[column * winners.strides[1]];
      const bool can_win = row >= p.first_row && row < p.first_row + p.rows && row != padding;
      const std::int32_t entry =
          can_win ? finder.first_naming(static_cast<std::int32_t>(row)) : kNoEntry;
      all()[bag * width_ + column] =
          entry == kNoEntry
              ? kNoEntry
              : static_cast<std::int32_t>(name(starts_[bag] + entry, row - p.first_row));
    }
  }

  std::int64_t width_;
  LeasedArray<std::int64_t> starts_;
  Lease targets_;
};

// Lists the rows that win, in order, and gives their sums to `take`.
template <class Take>
const char* sum_winning_rows(Worker& worker, const BagGradients& p, const Tensor& rows, Take take) {
  // First the row of each entry that has won, and then which of the sums is that row's.
  const LeasedArray<std::int32_t> storage(worker.scratch, p.indices.count);
  const std::span of_entry(storage.data(), p.indices.count);
  std::ranges::fill(of_entry, kNoEntry);
  const Targets targets(worker, p, [&](std::int64_t entry, std::int64_t row) {
    of_entry[entry] = static_cast<std::int32_t>(row);
    return entry;
  });
  const Lease keys(worker.scratch, i64, room_for_keys(p.indices.count));
  const SortedKeys sorted = sort_rows(worker, of_entry, p.rows, keys);
  std::int64_t count = 0;
  const auto* const bounds = sorted.spare.as<std::int32_t>();
  kCpuEntryOrder.group_named_rows(worker, sorted, rows,
                                  {"count", {reinterpret_cast<std::byte*>(&count), i64}, {}, {}},
                                  sorted.spare);
  for (std::int32_t sum = 0; sum < count; ++sum) {
    for (std::int32_t k = bounds[sum]; k < bounds[sum + 1]; ++k) {
      of_entry[sorted.keys.as<std::int64_t>()[k] & INT32_MAX] = sum;
    }
  }
  for (std::int32_t& target : std::span(targets.all(), p.grad_out.count)) {
    if (target != kNoEntry) target = of_entry[target];
  }

  const std::int64_t width = p.grad_out.sizes[1];
  const Lease sums(worker.scratch, accumulator_for(p.grad_out.type), count * width);
  const char* const kernel = targets.scatter(worker, p, Matrix::dense(sums, count, width));
  take(sums, count);
  return kernel;
}

}  // namespace

bool pays_to_scatter(const Worker& worker, const BagGradients& p) {
  constexpr std::int64_t kFewestEntries = 8;
  return !worker.on_cuda() && p.max_indices && !p.grad_out.empty() && p.rows > 0 &&
         (p.dense || p.sparse_count) && p.indices.count / p.bags >= kFewestEntries;
}

const char* scatter_dense_gradient(Worker& worker, const BagGradients& p) {
  Matrix gradient = Matrix::of(*p.dense);
  const bool is_addressable =
      std::max(std::abs(gradient.row_stride), std::abs(gradient.column_stride)) <= kMaxExtent;
  if (gradient.first.type.bits > 16 && is_addressable) {
    const auto its_row = [](std::int64_t /*entry*/, std::int64_t row) { return row; };
    return Targets(worker, p, its_row).scatter(worker, p, gradient);
  }
  const Lease rows(worker.scratch, i64, p.indices.count);
  return sum_winning_rows(worker, p, {"rows", rows, {p.indices.count}, {1}},
                          [&](Elements sums, std::int64_t count) {
                            clear(worker, *p.dense);
                            gradient.places = rows.as<std::int64_t>();
                            write_rows(worker, sums, gradient.slice(0, count));
                          });
}

const char* scatter_sparse_gradient(Worker& worker, const BagGradients& p) {
  return sum_winning_rows(worker, p, *p.sparse_rows, [&](Elements sums, std::int64_t count) {
    *p.sparse_count->elements().as<std::int64_t>() = count;
    write_rows(worker, sums, Matrix::of(*p.sparse_values).slice(0, count));
  });
}

}  // namespace sylvite::runtime
