// See generators/bag/embedding_bag_backward.h. The same steps serve the CPU and CUDA.
#include "runtime/bag/gradient/embedding_bag_gradients.h"

#include <algorithm>
#include <vector>

#include "runtime/bag/entry_order.h"
#include "runtime/bag/gradient/max_gradient.h"
#include "runtime/core/index_faults.h"
#include "runtime/staging/zeros.h"
#include "tables/embedding_bag_dots.h"
#include "tables/embedding_bag_terms.h"

namespace sylvite::runtime {

namespace {

double expected_nanoseconds(const BagGradients& p) {
  const double zeros = p.dense ? static_cast<double>(p.dense->count) : 0;
  return (static_cast<double>(p.indices.count) * static_cast<double>(p.grad_out.sizes[1] + 16) +
          zeros) /
         4;
}

// The CPU's kernels are fast only on contiguous rows, and read each row of grad_out many times.
Plane::Copy copy_for(const Worker& worker, const Tensor& grad_out) {
  const bool is_strided = !worker.on_cuda() && grad_out.sizes[1] > 1 && grad_out.strides[1] != 1;
  return is_strided ? Plane::Copy::always : Plane::Copy::if_need_be;
}

// The bags, and the factors, of the entries in the order of their keys.
class Terms {
 public:
  Terms(Worker& worker, const BagGradients& p, const EntryList& entries, const SortedKeys& sorted)
      : count_(sorted.count),
        are_weighted_(p.per_sample_weights || p.mode != BagMode::sum),
        bags_(worker.scratch, i32, round_up(count_, kMostInGroup)),
        factors_(worker.scratch, p.mode == BagMode::max ? i32 : accumulator_for(p.grad_out.type),
                 count_) {
    const std::int64_t given = p.per_sample_weights ? entries.count() : 0;
    const Lease weights(worker.scratch, factors_.type, given + 1);
    if (given > 0)
      convert(worker, p.per_sample_weights->elements(), weights,
              beside_dense(*p.per_sample_weights));
    const auto& kernel =
        find_kernel(embedding_bag_terms_kernels, worker.target,
                    {.variant = p.mode == BagMode::max ? Pooling::routed : Pooling::weighted,
                     .input = factors_.type});
    worker.run(kernel.run, sorted.buffer(), entries.owners_buffer(), entries.sizes_buffer(),
               p.mode == BagMode::mean, KernelBuffer(weights, {{given + 1, 1}}), given > 0,
               p.first_row, KernelBuffer(bags_, {{count_, 1}}),
               KernelBuffer(factors_, {{count_, 1}}));
  }

  // Group i has the terms from bounds[i] to bounds[i + 1]. Its sum goes to row i of `gradient`, or
  // to rows[i] if those are given.
  const char* add_up(Worker& worker, const BagGradients& p, Elements bounds, std::int64_t groups,
                     const Tensor& gradient, const std::int64_t* rows = nullptr) const {
    if (gradient.empty() || groups == 0) return "";
    const Plane grad_out(worker, p.grad_out, StandIn::For::input, copy_for(worker, p.grad_out));
    BagProblem sums{{.indices = {"indices", bags_, {count_}, {1}},
                     .offsets = Tensor("offsets", bounds, {groups + 1}, {1}),
                     .bags = groups,
                     .rows = p.bags,
                     .total_rows = p.bags},
                    grad_out.matrix(),
                    gradient,
                    p.scale_by_frequency ? BagMode::mean : BagMode::sum};
    sums.out_rows = rows;
    if (are_weighted_) sums.per_sample_weights = Tensor("factors", factors_, {count_}, {1});

    std::optional<Plane> max_indices;
    std::optional<Tensor> winners;
    if (p.max_indices) {
      const bool contiguous = p.max_indices->strides[1] == 1;
      max_indices.emplace(worker, *p.max_indices, StandIn::For::input,
                          contiguous ? Plane::Copy::if_need_be : Plane::Copy::always);
      sums.winners = &winners.emplace(max_indices->matrix());
    }
    return worker.on_cuda() ? pool_prepared_cuda(worker, sums)
                            : embedding_bag_cpu(worker, {&sums, 1});
  }

 private:
  std::int64_t count_;
  bool are_weighted_;
  Lease bags_, factors_;
};

const char* dense_gradient(Worker& worker, const BagGradients& p, const EntryList& entries) {
  const Lease storage(worker.scratch, i64, room_for_keys(entries.count()));
  const SortedKeys sorted = entry_order(worker).sort(worker, entries, p.rows, nullptr, storage);
  // One pass over all rows is the faster, and up to here its scratch is bounded by the indices.
  constexpr std::int64_t kMostRowsPerEntry = 8;
  if (worker.on_cuda() || p.rows <= kMostRowsPerEntry * entries.count()) {
    const Lease bounds(worker.scratch, i32, p.rows + 1);
    entry_order(worker).group_all_rows(worker, sorted, p.rows, bounds);
    return Terms(worker, p, entries, sorted).add_up(worker, p, bounds, p.rows, *p.dense);
  }

  // Most rows get nothing, and must cost neither scratch nor more than their zeros.
  const Lease bounds(worker.scratch, i32, sorted.count);
  const Elements named = sorted.spare;
  std::int64_t groups = 0;
  kCpuEntryOrder.group_named_rows(worker, sorted, {"rows", named, {sorted.count}, {1}},
                                  {"count", {reinterpret_cast<std::byte*>(&groups), i64}, {}, {}},
                                  bounds);
  clear(worker, *p.dense);
  return Terms(worker, p, entries, sorted)
      .add_up(worker, p, bounds, groups, *p.dense, named.as<std::int64_t>());
}

const char* sparse_gradient(Worker& worker, const BagGradients& p, const EntryList& entries) {
  std::optional<Winners> winners;
  if (p.max_indices) winners.emplace(Winners{*p.max_indices, p.first_row});
  const Lease storage(worker.scratch, i64, room_for_keys(entries.count()));
  const SortedKeys sorted =
      entry_order(worker).sort(worker, entries, p.rows, winners ? &*winners : nullptr, storage);
  const Lease bounds(worker.scratch, i32, p.sparse_rows->count + 1);
  const std::int64_t groups =
      entry_order(worker).group_named_rows(worker, sorted, *p.sparse_rows, *p.sparse_count, bounds);
  const Tensor& values = *p.sparse_values;
  return Terms(worker, p, entries, sorted)
      .add_up(worker, p, bounds, groups,
              {values.name, values.elements(), {groups, values.sizes[1]}, values.strides});
}

const char* weights_gradient(Worker& worker, const BagGradients& p, const EntryList& entries) {
  const Plane table(worker, *p.weight, StandIn::For::input);
  // There is no kernel for a grad_out that is narrower than the table's stand-in.
  const bool narrower = p.grad_out.type.bits < table.first().type.bits;
  const Plane grad_out(worker, p.grad_out, StandIn::For::input,
                       narrower ? Plane::Copy::always : copy_for(worker, p.grad_out));
  const auto& kernel = find_kernel(embedding_bag_dots_kernels, worker.target,
                                   {.input = table.first().type, .output = grad_out.first().type});
  const Lease dots(worker.scratch, accumulator_for(kernel.input), entries.count());
  const bool has_terms = !p.weight->empty() && !p.grad_out.empty();
  worker.run(kernel.run, table.buffer_or(dots.data), grad_out.buffer_or(dots.data),
             has_terms ? p.grad_out.sizes[1] : 0, entries.rows_buffer(), entries.owners_buffer(),
             entries.sizes_buffer(), p.mode == BagMode::mean,
             KernelBuffer(dots, {{entries.count(), 1}}));
  Loops<2> loops = beside_dense(*p.of_weights);
  for (Loop<2>& loop : loops) std::swap(loop.strides[0], loop.strides[1]);
  convert(worker, dots, p.of_weights->elements(), loops);
  return kernel.name;
}

}  // namespace

const char* compute_gradients(Worker& worker, const BagGradients& p) {
  if (worker.on_cuda() && p.dense && p.rows >= kMaxEntries) {
    unsupported("weight has ", p.rows, " rows, but on CUDA the limit for a dense gradient is ",
                kMaxEntries - 1);
  }
  const char* kernel = "";
  if (pays_to_scatter(worker, p)) {
    worker.expect_work(static_cast<double>(p.indices.count + 4 * p.grad_out.count +
                                           (p.dense ? p.dense->count / 4 : 0)) /
                       2);
    if (p.sparse_count) kernel = scatter_sparse_gradient(worker, p);
    return p.dense ? scatter_dense_gradient(worker, p) : kernel;
  }
  const EntryList entries(worker, p, {.owners = true, .sizes = p.mode == BagMode::mean},
                          p.number < 0 ? cuda::Culprit::embedding_bag_backward
                                       : cuda::Culprit::embedding_bag_tables_backward);
  const auto afresh = [&](auto gradient) {
    worker.expect_work(expected_nanoseconds(p));
    return gradient(worker, p, entries);
  };
  if (p.of_weights && entries.count() > 0) kernel = afresh(weights_gradient);
  if (p.sparse_count) kernel = afresh(sparse_gradient);
  if (p.dense) kernel = afresh(dense_gradient);
  return kernel;
}

// A table with much of the work has all the threads. The others are each one thread's task.
const char* compute_gradients(Worker& leader, std::span<const BagGradients> lookups) {
  if (leader.on_cuda()) return compute_gradients_on_cuda(leader, lookups);
  constexpr double kWorthAllThreads = 100'000;
  double all = 0;
  for (const BagGradients& p : lookups) all += expected_nanoseconds(p);
  const double large = std::max(all / 4 / leader.threads(), kWorthAllThreads);
  const auto is_large = [&](const BagGradients& p) { return expected_nanoseconds(p) > large; };

  std::vector<const char*> kernels(lookups.size());
  const auto compute = [&](Worker& worker, const BagGradients& p) {
    kernels[p.number] = in_lookup(p.number, [&] { return compute_gradients(worker, p); });
  };
  // Runs of small ones go in their turn, so that the first bad lookup is the one that is reported.
  for (auto first = lookups.begin(); first != lookups.end();) {
    const auto end = std::find_if(first, lookups.end(), is_large);
    double small = 0;
    for (auto p = first; p != end; ++p) small += expected_nanoseconds(*p) + 2000;
    leader.expect_work(small);
    leader.parallel_for(end - first,
                        [&](Worker& worker, std::int64_t i) { compute(worker, first[i]); });
    first = end;
    if (first != lookups.end()) compute(leader, *first++);
  }
  const auto named = std::ranges::find_if(kernels, [](const char* name) { return *name != 0; });
  return named != kernels.end() ? *named : "";
}

}  // namespace sylvite::runtime
