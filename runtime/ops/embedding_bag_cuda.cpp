// Queues a call's kernels: prepare and check the entries (see generators/embedding_bag_entries.h),
// then pool them.
#include <algorithm>
#include <cstdlib>
#include <optional>

#include "runtime/cuda/gpu.h"
#include "runtime/kernel.h"
#include "runtime/ops/embedding_bag.h"
#include "runtime/ops/stand_in.h"
#include "tables/embedding_bag_cuda.h"
#include "tables/embedding_bag_owners.h"
#include "tables/embedding_bag_prepare.h"
#include "tables/embedding_bag_report.h"
#include "tables/embedding_bag_sizes.h"

namespace sylvite::runtime {

namespace {

constexpr std::int64_t kGroup = 4;  // Rows are prepared for 128-bit loads.
constexpr std::int64_t kStretch = embedding_bag_prepare_kernels.front().tile_rows;
constexpr std::int64_t kMostThreads = kMaxTiledExtent;  // Of one launch, rounded up to blocks.

// A 1-D or 2-D tensor as a kernel takes it, through dense scratch if need be.
class Plane {
 public:
  Plane(Worker& worker, const Tensor& t, StandIn::For role) : first_(t.elements()) {
    inner_ = {t.sizes[t.rank() - 1], {t.strides[t.rank() - 1]}};
    if (t.rank() == 2) outer_ = {t.sizes[0], {t.strides[0]}};
    if (t.empty() || (inner_.fits_kernel() && outer_.fits_kernel())) return;
    stand_in_.emplace(worker, role, first_, 0, LoopPointers<1>{&inner_, &outer_});
  }

  [[nodiscard]] Elements first() const { return first_; }
  [[nodiscard]] Axis inner() const { return {inner_.extent, inner_.strides[0]}; }
  [[nodiscard]] Axis outer() const { return {outer_.extent, outer_.strides[0]}; }

  void write_back(Worker& worker) const {
    if (stand_in_) stand_in_->write_back(worker);
  }

 private:
  Elements first_;
  Loop<1> inner_ = Loop<1>::once();
  Loop<1> outer_ = Loop<1>::once();
  std::optional<StandIn> stand_in_;
};

class PreparedEntries {
 public:
  PreparedEntries(Worker& worker, const BagProblem& p)
      : bags_(p.bags()),
        first_entry_(round_up(bags_ + 1, kGroup)),
        size_(checked_size(
            p, first_entry_ + round_up(std::max<std::int64_t>(p.indices.count, 1), kGroup))),
        prepared_(worker.scratch, i32, round_up(size_, kStretch) + kGroup) {
    prepare(worker, p);
  }

  [[nodiscard]] KernelBuffer bounds(std::int64_t first_bag, std::int64_t bags) const {
    return {prepared_ + first_bag, {{bags + 1, 1}}};
  }
  [[nodiscard]] KernelBuffer rows() const {
    return {prepared_ + first_entry_, {{size_ - first_entry_, 1}}};
  }

  // Kernels refuse null and empty buffers, so those that they will not use point at a spare group,
  // which nothing writes.
  [[nodiscard]] Elements unused(DType type) const {
    return {(prepared_ + round_up(size_, kStretch)).data, type};
  }

 private:
  static std::int64_t checked_size(const BagProblem& p, std::int64_t size) {
    if (size > kMostThreads) {
      unsupported("there are ", p.indices.count, " indices and ", p.bags(),
                  " bags, but on CUDA the limit for both together is ", kMostThreads - 2 * kGroup);
    }
    return size;
  }

  void prepare(Worker& worker, const BagProblem& p) const {
    const Plane given_indices(worker, p.indices, StandIn::For::input);
    KernelBuffer indices =
        p.indices.empty()
            ? KernelBuffer(unused(p.indices.type), {{1, 0}, {1, 0}})
            : KernelBuffer(given_indices.first(), {given_indices.inner(), given_indices.outer()});
    std::optional<Plane> given_offsets;
    if (p.offsets && !p.offsets->empty()) {
      given_offsets.emplace(worker, *p.offsets, StandIn::For::input);
    }
    const DType offset_type = given_offsets ? p.offsets->type : i32;
    KernelBuffer offsets = given_offsets
                               ? KernelBuffer(given_offsets->first(), {given_offsets->inner()})
                               : KernelBuffer(unused(i32), {{1, 0}});

    const auto run = [&](const auto& kernels, auto&&... rest) {
      worker.run(find_kernel(kernels, "all", Isa::cuda, p.indices.type, offset_type).run, indices,
                 offsets, p.indices.count, p.total_rows, first_entry_, rest...);
    };
    const std::int64_t stretches = ceil_div(size_, kStretch);
    const Lease least_of_each(worker.scratch, i32, stretches);
    KernelBuffer earliest(least_of_each, {{stretches, 1}});
    run(embedding_bag_prepare_kernels, bags_, p.offsets ? p.offsets->count : 0, p.first_row,
        p.rows(), p.padding_row.value_or(-1),
        KernelBuffer(prepared_, {{kStretch, 1}, {stretches, kStretch}}), earliest);
    const Elements record = worker.gpu->fault_record();
    run(embedding_bag_report_kernels, p.offsets ? 0 : p.indices.sizes[1], p.is_window(), earliest,
        KernelBuffer(record, {}), KernelBuffer(record, {{cuda::FaultRecord::kWords, 1}, {1, 0}}));
  }

  std::int64_t bags_;
  std::int64_t first_entry_;
  std::int64_t size_;
  Lease prepared_;
};

bool holds_aligned_vectors(Elements first, std::int64_t row_stride, std::int64_t width) {
  const std::int64_t row_bytes = (row_stride | width) * first.type.bytes();
  return (reinterpret_cast<std::intptr_t>(first.data) | row_bytes) % 16 == 0;
}

class Pooler {
 public:
  Pooler(Worker& worker, const BagProblem& p, const PreparedEntries& entries)
      : worker_(worker),
        p_(p),
        entries_(entries),
        weights_(worker.scratch, accumulator_for(p.weight.type),
                 p.per_sample_weights ? p.indices.count : 0),
        counted_(p.padding_row && p.mode != BagMode::sum),
        sizes_(worker.scratch, i64, counted_ ? p.bags() : 0) {
    if (counted_) count(sizes_, {p.bags(), 1});
    if (weights_.data == nullptr) return;
    const Tensor& given = *p.per_sample_weights;
    Loops<2> loops = {{given.sizes[given.rank() - 1], {given.strides[given.rank() - 1], 1}}};
    if (given.rank() == 2) loops.push_back({given.sizes[0], {given.strides[0], given.sizes[1]}});
    convert(worker, given.elements(), weights_, loops);
  }

  void count(Elements to, Axis bags) const {
    worker_.run(embedding_bag_sizes_kernels.front().run, entries_.bounds(0, bags.extent),
                entries_.rows(), KernelBuffer(to, {bags}));
  }

  const char* pool(std::string_view variant, const Tensor& result) const {
    const Plane out(worker_, result, StandIn::For::output);
    const auto& kernel = find_kernel(embedding_bag_cuda_kernels, variant, Isa::cuda, p_.weight.type,
                                     out.first().type);
    const Elements table =
        p_.weight.empty() ? entries_.unused(p_.weight.type) : p_.weight.elements();
    const std::int64_t row_stride = p_.weight.strides[0];
    const std::int64_t column_stride = p_.weight.strides[1];
    const std::int64_t most_columns =
        std::abs(column_stride) <= kMaxExtent ? std::min<std::int64_t>(p_.width(), 1 << 30) : 1;
    const std::int64_t most_bags = kMostThreads / most_columns;
    const bool aligned = holds_aligned_vectors(table, row_stride, p_.width()) &&
                         holds_aligned_vectors(out.first(), out.outer().stride, p_.width());

    for (std::int64_t column = 0; column < p_.width(); column += most_columns) {
      for (std::int64_t bag = 0; bag < p_.bags(); bag += most_bags) {
        const std::int64_t columns = std::min(most_columns, p_.width() - column);
        const std::int64_t bags = std::min(most_bags, p_.bags() - bag);
        worker_.run(
            kernel.run,
            KernelBuffer(
                table + column * column_stride,
                {{columns, column_stride}, {std::max<std::int64_t>(p_.rows(), 1), row_stride}}),
            entries_.rows(),
            weights_.data != nullptr ? KernelBuffer(weights_, {{p_.indices.count, 1}})
                                     : KernelBuffer(entries_.unused(weights_.type), {{1, 0}}),
            entries_.bounds(bag, bags),
            counted_ ? KernelBuffer(sizes_ + bag, {{bags, 1}})
                     : KernelBuffer(entries_.unused(i64), {{bags, 0}}),
            counted_, p_.mode == BagMode::mean, p_.first_row, aligned,
            KernelBuffer(out.first() + (bag * out.outer().stride + column * out.inner().stride),
                         {{columns, out.inner().stride}, {bags, out.outer().stride}}));
      }
    }
    out.write_back(worker_);
    return kernel.name;
  }

 private:
  Worker& worker_;
  const BagProblem& p_;
  const PreparedEntries& entries_;
  Lease weights_;
  bool counted_;
  Lease sizes_;
};

}  // namespace

void embedding_bag_cuda(Call& call, const BagProblem& p) {
  Worker& worker = call.worker();
  const PreparedEntries entries(worker, p);
  if (p.offset2bag && !p.offset2bag->empty()) {
    const Plane owners(worker, *p.offset2bag, StandIn::For::output);
    worker.run(embedding_bag_owners_kernels.front().run, entries.bounds(0, p.bags()),
               owners.inner().extent,
               KernelBuffer(owners.first(), {owners.inner(), owners.outer()}));
    owners.write_back(worker);
  }
  if (p.bags() == 0) return;

  const Pooler pooler(worker, p, entries);
  if (p.bag_size) {
    const Plane sizes(worker, *p.bag_size, StandIn::For::output);
    pooler.count(sizes.first(), sizes.inner());
    sizes.write_back(worker);
  }
  if (p.width() == 0) return;
  if (p.max_indices) pooler.pool("argmax", *p.max_indices);
  call.report_kernel(pooler.pool(p.pooling(), p.out));
}

}  // namespace sylvite::runtime
