// embedding_renorm: its entry points, and the steps that serve both the CPU and CUDA.
#include "tables/embedding_renorm.h"
#include "runtime/bag/embedding_bag_checks.h"
#include "runtime/bag/entry_order.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"

namespace sylvite::runtime {

namespace {

// Returns the number of rows in the whole table.
std::int64_t check(const Shape& weight, const Shape& indices, double max_norm, double norm_type,
                   const sylvite_embedding_renorm_options& options) {
  check_float(weight.name, weight.type);
  check_rank(weight, 2);
  check_indices(indices);
  check_few_enough_to_sort(indices);
  if (!(max_norm >= 0)) invalid("max_norm is ", max_norm, ", but it must be at least 0");
  if (!(norm_type > 0)) invalid("norm_type is ", norm_type, ", but it must be above 0");
  return check_window(options.total_rows, options.first_row, weight.sizes[0]);
}

const char* renorm(Worker& worker, const Tensor& weight, const BagEntries& named, double max_norm,
                   double norm_type) {
  const EntryList entries(worker, named, {}, cuda::Culprit::embedding_renorm);
  if (weight.empty()) return "";
  worker.expect_work(static_cast<double>(entries.count()) *
                     static_cast<double>(weight.sizes[1] + 64));
  const Lease storage(worker.scratch, i64, room_for_keys(entries.count()));
  const SortedKeys sorted = entry_order(worker).sort(worker, entries, named.rows, nullptr, storage);

  const Plane table(worker, weight, StandIn::For::input);
  const DType type = table.first().type;
  const auto& kernel = find_kernel(embedding_renorm_kernels, worker.target, {.input = type});
  worker.run(kernel.run, table.buffer(), sorted.buffer(), max_norm, norm_type, table.buffer());
  worker.overwrites_input = true;
  table.write_back(worker);
  return kernel.name;
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_embedding_renorm(sylvite_context* context, const sylvite_tensor* weight,
                                        const sylvite_tensor* indices, double max_norm,
                                        double norm_type,
                                        const sylvite_embedding_renorm_options* options) {
  return run_operator("embedding_renorm", context, [&](Call& call) {
    const auto given = read_options(options);
    const Tensor table("weight", weight);
    BagEntries named{.indices = Tensor("indices", indices), .first_row = given.first_row};
    named.total_rows = check(table, named.indices, max_norm, norm_type, given);
    named.rows = table.sizes[0];
    named.bags = named.indices.rank() == 2 ? named.indices.sizes[0] : 1;
    check_row_stride(table);
    call.check_devices({table, named.indices});
    check_disjoint({table}, {named.indices});
    if (named.indices.empty()) return;
    call.report_kernel(renorm(call.worker(), table, named, max_norm, norm_type));
  });
}

sylvite_status sylvite_embedding_renorm_shape(const sylvite_tensor* weight,
                                              const sylvite_tensor* indices, double max_norm,
                                              double norm_type, sylvite_shape* out,
                                              const sylvite_embedding_renorm_options* options) {
  return guarded("embedding_renorm", [&] {
    const auto given = read_options(options);
    const Shape table("weight", weight);
    check(table, Shape("indices", indices), max_norm, norm_type, given);
    required("out", out) = to_api(table.type, table.sizes);
  });
}
