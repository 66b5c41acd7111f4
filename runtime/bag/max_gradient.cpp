#include "runtime/bag/max_gradient.h"

#include <algorithm>
#include <bit>
#include <span>

#include "runtime/bag/embedding_bag_pooling.h"
#include "runtime/bag/entry_order.h"
#include "runtime/staging/zeros.h"
#include "tables/embedding_bag_scatter.h"

namespace sylvite::runtime {

namespace {

constexpr std::int32_t kNone = -1;

// Finds the first of a bag's entries that names a row.
class EntryTable {
 public:
  // A quarter full, so that a search seldom takes a second step.
  static std::int64_t room_for(std::int64_t entries) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(4 * entries + 2)));
  }

  EntryTable(const std::int32_t* rows, std::int64_t begin, std::int64_t end, std::int32_t* storage)
      : rows_(rows),
        slots_(storage, room_for(end - begin)),
        shift_(64 - std::countr_zero(slots_.size())) {
    std::ranges::fill(slots_, kNone);
    for (std::int64_t entry = end - 1; entry >= begin; --entry) {
      if (rows[entry] >= 0) entry_of(rows[entry]) = static_cast<std::int32_t>(entry);
    }
  }

  [[nodiscard]] std::int32_t& entry_of(std::uint64_t row) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::size_t slot = row * kGoldenRatio >> shift_;
    while (slots_[slot] != kNone && static_cast<std::uint64_t>(rows_[slots_[slot]]) != row) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slots_[slot];
  }

 private:
  const std::int32_t* rows_;
  std::span<std::int32_t> slots_;
  int shift_;
};

// For each element of grad_out, what `name` makes of the entry that won it. A value of max_indices
// that names no entry of its bag has no winner.
class Targets {
 public:
  template <class Name>
  Targets(Worker& leader, const BagGradients& p, const EntryList& entries, Name name)
      : width_(p.grad_out.sizes[1]), targets_(leader.scratch, i32, p.grad_out.count) {
    constexpr std::int64_t kBagsPerTask = 32;
    const std::int64_t* const starts = entries.starts();
    const Tensor& winners = *p.max_indices;
    leader.parallel_for(ceil_div(p.bags, kBagsPerTask), [&](Worker& worker, std::int64_t task) {
      for (std::int64_t bag = task * kBagsPerTask;
           bag < std::min((task + 1) * kBagsPerTask, p.bags); ++bag) {
        const LeasedArray<std::int32_t> slots(worker.scratch,
                                              EntryTable::room_for(starts[bag + 1] - starts[bag]));
        const EntryTable table(entries.rows().as<std::int32_t>(), starts[bag], starts[bag + 1],
                               slots.data());
        const auto* const own = winners.elements().as<std::uint64_t>() + bag * winners.strides[0];
        for (std::int64_t column = 0; column < width_; ++column) {
          const std::int32_t entry = table.entry_of(own[column * winners.strides[1]] - p.first_row);
          all()[bag * width_ + column] = entry == kNone ? kNone : name(entry);
        }
      }
    });
    count_ = p.grad_out.count;
  }

  [[nodiscard]] std::int32_t* all() const { return targets_.as<std::int32_t>(); }
  [[nodiscard]] std::int64_t count() const { return count_; }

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
  std::int64_t width_, count_ = 0;
  Lease targets_;
};

// Lists the rows that win, in order, and gives their sums to `take`.
template <class Take>
const char* sum_winning_rows(Worker& worker, const BagGradients& p, const EntryList& entries,
                             const Tensor& rows, Take take) {
  // First whether each entry has won, and then which of the sums is its row's.
  const LeasedArray<std::int32_t> of_entry(worker.scratch, entries.count());
  std::fill_n(of_entry.data(), entries.count(), 0);
  const Targets targets(worker, p, entries, [&](std::int32_t entry) {
    of_entry[entry] = 1;
    return entry;
  });
  const Lease storage(worker.scratch, i64, room_for_keys(entries));
  const SortedKeys sorted = sort_marked(entries, p.rows, of_entry.data(), storage);
  std::int64_t count = 0, last_row = kNone;
  for (const std::int64_t key : std::span(sorted.keys.as<std::int64_t>(), sorted.count - 1)) {
    if (key >> 32 != last_row) {
      last_row = key >> 32;
      rows.elements().as<std::int64_t>()[count++ * rows.strides[0]] = last_row;
    }
    of_entry[key & INT32_MAX] = static_cast<std::int32_t>(count - 1);
  }
  for (std::int32_t& target : std::span(targets.all(), targets.count())) {
    if (target != kNone) target = of_entry[target];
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
         p.indices.count / p.bags >= kFewestEntries;
}

const char* scatter_dense_gradient(Worker& worker, const BagGradients& p,
                                   const EntryList& entries) {
  Matrix gradient = Matrix::of(*p.dense);
  const bool is_addressable =
      std::max(std::abs(gradient.row_stride), std::abs(gradient.column_stride)) <= kMaxExtent;
  if (gradient.first.type.bits > 16 && is_addressable) {
    const auto row_of = [&](std::int32_t entry) {
      return entries.rows().as<std::int32_t>()[entry];
    };
    return Targets(worker, p, entries, row_of).scatter(worker, p, gradient);
  }
  clear(worker, *p.dense);
  const Lease rows(worker.scratch, i64, entries.count());
  return sum_winning_rows(worker, p, entries, {"rows", rows, {entries.count()}, {1}},
                          [&](Elements sums, std::int64_t count) {
                            gradient.places = rows.as<std::int64_t>();
                            write_rows(worker, sums, gradient.slice(0, count));
                          });
}

const char* scatter_sparse_gradient(Worker& worker, const BagGradients& p,
                                    const EntryList& entries) {
  return sum_winning_rows(worker, p, entries, *p.sparse_rows,
                          [&](Elements sums, std::int64_t count) {
                            *p.sparse_count->elements().as<std::int64_t>() = count;
                            write_rows(worker, sums, Matrix::of(*p.sparse_values).slice(0, count));
                          });
}

}  // namespace sylvite::runtime
