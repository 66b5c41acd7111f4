// Gathers tables of one kind, and queues their kernels: prepare and check the entries, pool the
// pieces of long bags, and pool the bags.
#include <algorithm>
#include <cstdlib>
#include <optional>

#include "runtime/bag/embedding_bag.h"
#include "runtime/bag/embedding_bag_prepared.h"
#include "runtime/bag/table_sets.h"
#include "runtime/core/index_faults.h"
#include "runtime/cuda/gpu.h"
#include "runtime/dispatch/tuning.h"
#include "runtime/staging/plane.h"
#include "tables/embedding_bag_cuda.h"

namespace sylvite::runtime {

namespace {

using BagKernel = decltype(embedding_bag_cuda_kernels)::value_type;
using Group = std::span<const BagProblem* const>;

// How many columns one load can take: 128 bits of floats, a word of codes, or else just one.
int choose_lanes(const BagProblem& p) {
  const bool quantised = p.format.is_quantised();
  const auto lanes =
      static_cast<int>(quantised ? 32 / p.format.code_bits : 16 / p.weight.type.bytes());
  const bool in_vectors = p.winners == nullptr && p.width() % lanes == 0 &&
                          has_aligned_rows(p.weight, quantised ? 4 : 16) &&
                          has_aligned_rows(p.out, 16) &&
                          (!p.max_indices || has_aligned_rows(*p.max_indices, 16));
  return in_vectors ? lanes : 1;
}

DType stored_type(const BagProblem& p, int lanes) {
  return p.format.is_quantised() && lanes > 1 ? u32 : p.weight.type;
}

std::optional<std::int64_t> weights_stride(const BagProblem& p) {
  return even_stride(p.per_sample_weights, p.weights_type());
}

TableDescription describe_table(const BagProblem& p, int lanes, std::int64_t first_column) {
  const DType stored = stored_type(p, lanes);
  const bool has_weights = p.per_sample_weights && !p.indices.empty();
  return {.table_offset = offset_in_memory({p.weight.data, stored}),
          .column_stride = p.weight.strides[1],
          .weights_offset = has_weights ? offset_in_memory(p.per_sample_weights->elements()) : 0,
          .weights_stride = weights_stride(p).value_or(0),
          .row_stride = static_cast<std::int32_t>(p.weight.strides[0] * p.weight.type.bytes() /
                                                  stored.bytes()),
          .width = static_cast<std::int32_t>(p.width()),
          .mean = p.mode == BagMode::mean ? 1 : 0,
          .first_column = static_cast<std::int32_t>(first_column)};
}

class Pooler {
 public:
  // Its first launch also relays the findings.
  Pooler(Worker& worker, Group group, int lanes, const DescribedTables& lookups,
         const BagLists& lists, const Findings& findings)
      : worker_(worker),
        first_(*group.front()),
        lanes_(lanes),
        lookups_(lookups),
        lists_(lists),
        findings_(findings),
        counted_(std::ranges::any_of(
            group, [](const BagProblem* p) { return p->padding_row && p->mode != BagMode::sum; })),
        sizes_(worker.scratch, i64, counted_ ? lists.bags : 0) {
    for (const BagProblem* const p : group) widest_ = std::max(widest_, p->width());
    if (counted_) lists.count_sizes(worker, sizes_, 1);
  }

  // `result` starts at the first table's columns, and ends at the last one's.
  const char* pool(Pooling variant, const Tensor& result) {
    const Plane out(worker_, result, StandIn::For::output);
    const DType piece_type = result.type == i64 ? i64 : accumulator_for(first_.weight.type);
    const std::int64_t pieces = lists_.pieces();
    const Lease pooled_pieces(worker_.scratch, piece_type,
                              std::max<std::int64_t>(pieces * widest_, 1));
    if (pieces > 0)
      launch(variant, pooled_pieces, true, pooled_pieces, {widest_, 1}, {pieces, widest_});
    const char* const name =
        launch(variant, pooled_pieces, false, out.first(), out.inner(), out.outer());
    out.write_back(worker_);
    return name;
  }

 private:
  // With more loads in flight long bags go faster, but short ones pay for the loads that they skip.
  [[nodiscard]] BagKernel choose_kernel(Pooling variant, DType out, bool for_pieces) const {
    const auto suits = [&](const auto& kernel) {
      return kernel.tile_vectors == lanes_ && kernel.output == out &&
             kernel.input == stored_type(first_, lanes_) && kernel.variant == variant &&
             kernel.form == first_.format.form();
    };
    if (first_.tuned != nullptr) {
      if (const auto tuned = as_row<BagKernel>(*first_.tuned); suits(tuned)) return tuned;
    }
    const int most_rows = for_pieces || lists_.entries >= 16 * lists_.bags ? kMostInGroup : 4;
    const BagKernel* best = nullptr;
    for (const BagKernel& kernel : embedding_bag_cuda_kernels) {
      if (suits(kernel) && kernel.tile_rows <= most_rows &&
          (best == nullptr || kernel.tile_rows > best->tile_rows)) {
        best = &kernel;
      }
    }
    if (best == nullptr) unsupported("there is no kernel that pools into ", out);
    return *best;
  }

  const char* launch(Pooling variant, Elements pooled_pieces, bool for_pieces, Elements out,
                     Axis columns, Axis items) {
    const BagKernel kernel = choose_kernel(variant, out.type, for_pieces);
    const Tensor* const winners =
        first_.winners != nullptr && !first_.winners->empty() ? first_.winners : nullptr;
    using protocol::kColumnsApart;
    const std::int64_t vectors = lanes_ > 1 ? widest_ / lanes_
                                            : round_up(ceil_div(widest_, kColumnsApart),
                                                       first_.format.code_bits == 4 ? 2 : 1);
    // A thread whose columns lie apart finds each for itself.
    const Axis in_thread = lanes_ > 1 ? Axis{lanes_, 1} : Axis{kColumnsApart, 0};
    const std::int64_t most_items = std::max<std::int64_t>(kMaxEntries / vectors, 1);
    const bool has_places = first_.out_places != nullptr && !for_pieces;
    Elements places = lookups_.unused(i64);
    if (has_places) {
      places.data = reinterpret_cast<std::byte*>(first_.out_places);
      out = origin_of_memory(out.type);
      columns.stride = 1;
      items.stride = 1 << protocol::kPageBits;
    }
    const cuda::FaultRecord& record = worker_.gpu->fault_record();
    for (std::int64_t item = 0; item < items.extent; item += most_items) {
      lookups_.run(
          kernel.run, all_memory(kernel.input), all_memory(first_.weights_type()),
          winners != nullptr ? KernelBuffer(winners->elements(), {{1, 1}, {1, winners->strides[0]}})
                             : KernelBuffer(lookups_.unused(i64), {{1, 0}, {1, 0}}),
          lists_.bounds_buffer(), lists_.rows_buffer(),
          KernelBuffer(counted_ ? Elements(sizes_) : lookups_.unused(i64), {{lists_.bags, 1}}),
          counted_, lists_.stretch(), for_pieces,
          KernelBuffer(pooled_pieces,
                       {{widest_, 1}, {std::max<std::int64_t>(lists_.pieces(), 1), widest_}}),
          KernelBuffer(places, {{items.extent, 1}}), has_places, item, vectors, findings_.buffer(),
          findings_.blocks, record.first_word(),
          KernelBuffer(out + (has_places ? 0 : item * items.stride),
                       {in_thread,
                        {columns.extent / lanes_, columns.stride * lanes_},
                        {std::min(most_items, items.extent - item), items.stride}}),
          record.whole(protocol::kRelayThreads));
      findings_.blocks = 0;
    }
    return kernel.name;
  }

  Worker& worker_;
  const BagProblem& first_;
  int lanes_;
  const DescribedTables& lookups_;
  const BagLists& lists_;
  Findings findings_;
  bool counted_;
  Lease sizes_;
  std::int64_t widest_ = 0;
};

void write_counts(Worker& worker, const BagProblem& p, const BagLists& lists) {
  if (p.offset2bag && !p.offset2bag->empty()) {
    const Plane owners(worker, *p.offset2bag, StandIn::For::output);
    lists.find_owners(worker, owners.first(), owners.inner(), owners.outer());
    owners.write_back(worker);
  }
  if (p.bag_size && p.bags > 0) {
    const Plane sizes(worker, *p.bag_size, StandIn::For::output);
    lists.count_sizes(worker, sizes.first(), sizes.inner().stride);
    sizes.write_back(worker);
  }
}

// Only a group of one has optional outputs, or weights to convert.
const char* run_group(Worker& worker, Group group) {
  const BagProblem& first = *group.front();
  const int lanes = choose_lanes(first);
  DescribedTables::List list;
  SmallVector<const BagEntries*, protocol::kMostLookups> tables;
  for (const BagProblem* const p : group) {
    list.push_back(describe_table(*p, lanes, p->first_column - first.first_column));
    tables.push_back(p);
  }
  const Lease weights(worker.scratch, first.weights_type(),
                      weights_stride(first) ? 0 : first.indices.count);
  if (weights.data != nullptr) {
    convert(worker, first.per_sample_weights->elements(), weights,
            beside_dense(*first.per_sample_weights));
    list[0].weights_offset = offset_in_memory(weights);
    list[0].weights_stride = 1;
  }

  const PreparedEntries entries(
      worker, {tables.begin(), tables.end()}, list,
      first.number < 0 ? cuda::Culprit::embedding_bag : cuda::Culprit::embedding_bag_tables,
      first.out.empty() ? PreparedEntries::Relay::now : PreparedEntries::Relay::by_caller);
  write_counts(worker, first, entries);
  if (first.out.empty()) return "";
  Pooler pooler(worker, group, lanes, entries.lookups(), entries, entries.findings());
  if (first.max_indices) pooler.pool(Pooling::argmax, *first.max_indices);
  if (group.size() == 1) return pooler.pool(first.pooling(), first.out);
  return pooler.pool(first.pooling(), {"out",
                                       first.out.elements(),
                                       {first.bags, list.back().first_column + list.back().width},
                                       {first.out.strides[0], first.column_stride}});
}

// Tables of the same kind can share launches.
struct Kind {
  Pooling pooling;
  protocol::TableForm form;
  DType stored, indices, offsets;
  int lanes;
  std::int64_t phase;  // Of the output's vectors.

  bool operator==(const Kind&) const = default;
};

std::optional<Kind> kind_of(const BagProblem& p) {
  if (p.offset2bag || p.bag_size || p.max_indices || !weights_stride(p) || p.out.empty() ||
      std::max(std::abs(p.out.strides[0]), std::abs(p.column_stride)) > kMaxExtent) {
    return std::nullopt;
  }
  const int lanes = choose_lanes(p);
  return Kind{p.pooling(),     p.format.form(), p.weight.type,         p.indices.type,
              offsets_type(p), lanes,           p.first_column % lanes};
}

}  // namespace

const char* embedding_bag_cuda(Worker& worker, std::span<const BagProblem> problems) {
  const BagProblem* const only = problems.data();
  if (problems.size() == 1)
    return in_lookup(only->number, [&] { return run_group(worker, {&only, 1}); });

  const auto any_may_join = [](const TableSet<BagProblem>&, const BagProblem&) { return true; };
  return for_sets_of_tables(problems, kind_of, any_may_join, [&](const TableSet<BagProblem>& set) {
    return run_group(worker, set);
  });
}

const char* pool_prepared_cuda(Worker& worker, const BagProblem& problem) {
  const BagProblem* const p = &problem;
  const int lanes = choose_lanes(problem);
  TableDescription lookup = describe_table(problem, lanes, 0);
  lookup.rows = static_cast<std::int32_t>(p->rows);
  lookup.entries = static_cast<std::int32_t>(p->indices.count);
  const DescribedTables lookups(worker, {lookup}, p->bags);
  const BagLists lists{p->offsets->elements(), p->bags, p->indices.elements(),
                       round_up(p->indices.count, kMostInGroup), p->indices.count};
  return Pooler(worker, {&p, 1}, lanes, lookups, lists, {lookups.unused(i32), 0})
      .pool(p->pooling(), p->out);
}

}  // namespace sylvite::runtime
