// On CUDA, tables of one kind share the launches of their gradients, and one sort. See
// generators/bag/joint_gradient.h.
#include <algorithm>
#include <numeric>
#include <optional>

#include "runtime/bag/entry_order.h"
#include "runtime/bag/gradient/embedding_bag_gradients.h"
#include "runtime/bag/table_sets.h"
#include "tables/joint_groups.h"
#include "tables/joint_keys.h"
#include "tables/joint_rows.h"
#include "tables/joint_terms.h"

namespace sylvite::runtime {

namespace {

using protocol::GradientDescription, protocol::kGradientWords, protocol::kMostLookups;
using Tables = TableSet<BagGradients>;

const Tensor& values_of(const BagGradients& p) {
  return p.dense ? *p.dense : *p.sparse_values;  // NOLINT(bugprone-unchecked-optional-access)
}

std::optional<std::int64_t> weights_stride(const BagGradients& p) {
  return even_stride(p.per_sample_weights, accumulator_for(p.grad_out.type));
}

struct Kind {
  DType indices, offsets, values;
  std::int64_t width;
  bool sparse, scales_by_frequency, is_aligned;

  bool operator==(const Kind&) const = default;
};

// None for a table that needs launches of its own.
std::optional<Kind> kind_of(const BagGradients& p) {
  if (p.dense.has_value() == p.sparse_values.has_value() || p.of_weights ||
      p.mode == BagMode::max || !weights_stride(p) || p.indices.empty() || p.grad_out.empty()) {
    return std::nullopt;
  }
  const Tensor& values = values_of(p);
  const std::int64_t width = values.sizes[1];
  // Every bag's row of grad_out must have a number that fits int32.
  const bool has_sources = std::ranges::min(p.grad_out.strides) >= 0 &&
                           std::ranges::max(p.grad_out.strides) <= kMaxExtent / 2 / p.bags;
  if (values.empty() || (values.strides[1] != 1 && width > 1) || !has_sources ||
      std::abs(values.strides[0]) > kMaxExtent || width > 1 << protocol::kPageBits) {
    return std::nullopt;
  }
  return Kind{p.indices.type,
              offsets_type(p),
              values.type,
              width,
              !p.dense.has_value(),
              p.scale_by_frequency,
              has_aligned_rows(values, 16)};
}

// In elements, from the first table's columns of grad_out to this one's.
std::int64_t distance(const BagGradients& first, const BagGradients& p) {
  return (p.grad_out.data - first.grad_out.data) / p.grad_out.type.bytes();
}

class JointGradient {
 public:
  JointGradient(Worker& worker, const Tables& tables)
      : worker_(worker),
        tables_(tables),
        first_(*tables.front()),
        count_(std::ssize(tables)),
        described_(worker.scratch, i64, count_ * kGradientWords),
        source_stride_(first_.grad_out.strides[0]) {
    for (const BagGradients* const p : tables) {
      source_stride_ = std::gcd(source_stride_, distance(first_, *p));
      has_means_ |= p->mode == BagMode::mean;
      has_weights_ |= p->per_sample_weights.has_value();
    }
  }

  // Returns the name of the kernel that adds up.
  const char* compute() {
    SmallVector<const BagEntries*, kMostLookups> entries;
    DescribedTables::List lookups;
    for (const BagGradients* const p : tables_) {
      entries.push_back(p);
      lookups.push_back({});
    }
    const PreparedEntries prepared(worker_, {entries.begin(), entries.end()}, lookups,
                                   cuda::Culprit::embedding_bag_tables_backward);
    describe();
    const Lease storage(worker_.scratch, i64, room_for_keys(prepared.entries));
    const SortedKeys keys{storage, prepared.entries + 1, storage + (prepared.entries + 1)};
    run(joint_keys_kernels.front(), prepared.rows_buffer(), keys.buffer());
    return add_up(prepared, sort_keys_on_cuda(worker_, keys));
  }

 private:
  template <class Kernel, class... Arguments>
  void run(const Kernel& kernel, Arguments&&... arguments) const {
    worker_.run(kernel.run,
                KernelBuffer(described_, {{kGradientWords, 1}, {count_, kGradientWords}}),
                arguments...);
  }

  [[nodiscard]] std::int64_t in_sources(std::int64_t elements) const {
    return elements / std::max<std::int64_t>(source_stride_, 1);
  }

  void describe() {
    SmallVector<GradientDescription, kMostLookups> list;
    std::int64_t entries = 0, rows = 0;
    for (const BagGradients* const p : tables_) {
      const Tensor& values = values_of(*p);
      const auto offset = [](const std::optional<Tensor>& tensor) {
        return tensor ? offset_in_memory(tensor->elements()) : 0;
      };
      list.push_back({.first_entry = entries,
                      .first_row = rows,
                      .first_group = groups_,
                      .rows = p->rows,
                      .first_source = in_sources(distance(first_, *p)),
                      .mean = p->mode == BagMode::mean ? 1 : 0,
                      .has_weights = p->per_sample_weights ? 1 : 0,
                      .weights_offset = offset(p->per_sample_weights),
                      .weights_stride = weights_stride(*p).value_or(0),
                      .values_offset = offset_in_memory(values.elements()),
                      .values_stride = values.strides[0],
                      .rows_offset = offset(p->sparse_rows),
                      .rows_stride = p->sparse_rows ? p->sparse_rows->strides[0] : 0,
                      .count_offset = offset(p->sparse_count)});
      entries += PreparedEntries::room_for_entries(*p);
      rows += p->rows;
      groups_ += values.sizes[0];
    }
    sources_ = list.back().first_source + in_sources(first_.grad_out.strides[0]) * first_.bags + 1;
    send_descriptions(worker_, std::as_bytes(std::span(list.begin(), list.end())), described_);
  }

  void find_groups(const SortedKeys& sorted, Elements bounds, Elements places) const {
    const bool sparse = !first_.dense;
    const Lease room(worker_.scratch, i64, sparse ? sorted.count : 0);
    const Elements counts = sparse ? count_rows_on_cuda(worker_, sorted, room) : sorted.keys;
    KernelBuffer begins(bounds, {{groups_ + 1, 1}});
    run(joint_groups_kernels.front(), sorted.buffer(), KernelBuffer(counts, {{sorted.count, 1}}),
        sparse, begins, KernelBuffer(places, {{groups_ + 1, 1}}));
    if (sparse) run(joint_rows_kernels.front(), sorted.buffer(), begins, all_memory(i64));
  }

  void find_terms(const BagLists& lists, const SortedKeys& sorted, Elements sources,
                  Elements factors) const {
    const Elements owners = sorted.spare;
    lists.find_owners(worker_, owners, {lists.entries, 1}, {1, 0});
    const Lease sizes(worker_.scratch, i64, lists.bags);
    if (has_means_) lists.count_sizes(worker_, sizes, 1);
    run(find_kernel(joint_terms_kernels, worker_.target, {.input = factors.type}), sorted.buffer(),
        KernelBuffer(owners, {{lists.entries, 1}}), KernelBuffer(sizes, {{lists.bags, 1}}),
        all_memory(factors.type), first_.bags, in_sources(first_.grad_out.strides[0]),
        KernelBuffer(sources, {{sorted.count, 1}}), KernelBuffer(factors, {{sorted.count, 1}}));
  }

  // The groups are bags, whose table is grad_out.
  [[nodiscard]] const char* add_up(const BagLists& lists, const SortedKeys& sorted) const {
    const Lease bounds(worker_.scratch, i32, groups_ + 1),
        places(worker_.scratch, i64, groups_ + 1);
    find_groups(sorted, bounds, places);
    const Tensor &grad_out = first_.grad_out, &values = values_of(first_);
    const Lease sources(worker_.scratch, i32, round_up(sorted.count, kMostInGroup));
    const Lease factors(worker_.scratch, accumulator_for(grad_out.type), sorted.count);
    find_terms(lists, sorted, sources, factors);

    const std::int64_t width = values.sizes[1];
    BagProblem sums{{.indices = {"indices", sources, {sorted.count}, {1}},
                     .offsets = Tensor("offsets", bounds, {groups_ + 1}, {1}),
                     .bags = groups_,
                     .rows = sources_,
                     .total_rows = sources_},
                    {grad_out.name,
                     grad_out.elements(),
                     {sources_, width},
                     {source_stride_, grad_out.strides[1]}},
                    {values.name, values.elements(), {groups_, width}, values.strides},
                    first_.scale_by_frequency ? BagMode::mean : BagMode::sum};
    sums.out_places = places.as<std::int64_t>();
    if (has_means_ || has_weights_) {
      sums.per_sample_weights = Tensor("factors", factors, {sorted.count}, {1});
    }
    return pool_prepared_cuda(worker_, sums);
  }

  Worker& worker_;
  const Tables& tables_;
  const BagGradients& first_;
  std::int64_t count_;
  Lease described_;
  // All the tables see grad_out as one matrix, of this many rows, this far apart. They may overlap.
  std::int64_t sources_ = 0, source_stride_;
  std::int64_t groups_ = 0;
  bool has_means_ = false, has_weights_ = false;
};

}  // namespace

const char* compute_gradients_on_cuda(Worker& worker, std::span<const BagGradients> lookups) {
  // Rows are numbered through a set's tables, and so are the elements of grad_out.
  const auto may_join = [](const Tables& set, const BagGradients& p) {
    std::int64_t rows = p.rows;
    for (const BagGradients* const earlier : set) rows += earlier->rows;
    return rows < kMaxEntries && distance(*set.front(), p) < kMaxExtent / 2;
  };
  return for_sets_of_tables(lookups, kind_of, may_join, [&](const Tables& set) {
    return set.size() == 1 ? compute_gradients(worker, *set.front())
                           : JointGradient(worker, set).compute();
  });
}

}  // namespace sylvite::runtime
