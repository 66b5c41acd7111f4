// linear on CUDA. A small call is one launch. A large one is a product, usually by cuBLAS, and then
// one launch for the epilogue.
#include <algorithm>

#include "runtime/dispatch/kernel.h"
#include "runtime/linear/linear.h"
#include "runtime/product/matmul.h"
#include "tables/linear_cuda.h"

namespace sylvite::runtime {

namespace {

using enum LinearPlan::Part;

bool is_one_launch(const Call& call, const LinearPlan& plan, const PlainWeight& weight) {
  const Loop<2> of_weight{1, {weight.columns.stride, weight.depth.stride}};
  return plan.has_epilogue() && plan.depth.fits_kernel() && plan.columns.fits_kernel() &&
         of_weight.fits_kernel() &&
         (plan.depth.extent == 0 ||
          (call.matmul_backend() != MatmulBackend::blas &&
           !is_large_product(iterations(plan.rows), plan.columns.extent, plan.depth.extent)));
}

// The plan has three loops of rows. The output stands in for whatever the kernel will not read.
const char* launch(Worker& worker, const LinearPlan& plan, const PlainWeight& weight) {
  const Elements out = plan.tensors[kOutput];
  const auto buffer = [&](LinearPlan::Part t, const Loop<kParts>& inner, DType type) {
    const bool is_read = plan.has(t) && inner.extent > 0;
    const auto along = [&](const Loop<kParts>& loop) {
      return Axis{std::max<std::int64_t>(loop.extent, 1), is_read ? loop.strides[t] : 0};
    };
    return KernelBuffer(
        {is_read ? plan.tensors[t].data : out.data, type},
        {along(inner), along(plan.rows[0]), along(plan.rows[1]), along(plan.rows[2])});
  };
  KernelBuffer matrix(out, {{1, 0}, {1, 0}});
  if (plan.depth.extent > 0) matrix.describe(weight.first, {weight.depth, weight.columns});

  const auto& kernel = find_kernel(linear_cuda_kernels, worker.target, {.input = out.type});
  worker.run(kernel.run, buffer(kInput, plan.depth, out.type), matrix, plan.depth.extent,
             buffer(kSums, plan.columns, accumulator_for(out.type)), plan.has(kSums),
             KernelBuffer(plan.has(kBias) ? plan.tensors[kBias] : out,
                          {{plan.columns.extent, plan.columns.strides[kBias]}}),
             plan.has(kBias), static_cast<int>(plan.activation),
             buffer(kResidual, plan.columns, out.type), plan.has(kResidual),
             buffer(kOutput, plan.columns, out.type));
  return kernel.name;
}

// A launch has a thread for each result, and counts them in int32.
const char* launch_in_parts(Worker& worker, LinearPlan plan, const PlainWeight& weight) {
  Loops<kParts> outer = plan.rows;
  const Loop<kParts> rows = take_longest(outer);
  const std::int64_t most = std::max<std::int64_t>(kMaxEntries / plan.columns.extent, 1);
  plan.rows = {{std::min(rows.extent, most), rows.strides}};
  while (plan.rows.size() < 3)
    plan.rows.push_back(take_longest(outer, most / iterations(plan.rows)));
  const char* kernel = "";
  for (std::int64_t i = 0, count = iterations(outer); i < count; ++i) {
    for (std::int64_t row = 0; row < rows.extent; row += most) {
      LinearPlan part = plan;
      part.advance(offsets_at(outer, i));
      part.advance(rows.at(row));
      part.rows[0].extent = std::min(most, rows.extent - row);
      kernel = launch(worker, part, weight);
    }
  }
  return kernel;
}

}  // namespace

void linear_cuda(Call& call, LinearPlan plan, const PlainWeight& weight, bool allow_tf32) {
  Worker& worker = call.worker();
  if (plan.columns.extent > kMaxEntries) {
    unsupported("weight has ", plan.columns.extent, " rows, but on CUDA the limit is ",
                kMaxEntries);
  }
  if (is_one_launch(call, plan, weight)) {
    return call.report_kernel(launch_in_parts(worker, plan, weight));
  }
  std::array<std::optional<StandIn>, kParts> stand_ins;
  if (plan.has_epilogue() && !plan.columns.fits_kernel()) {
    for (const auto t : {kBias, kResidual, kOutput}) {
      if (plan.has(t))
        plan.stage(stand_ins[t], worker, t,
                   t == kOutput ? StandIn::For::output : StandIn::For::input);
    }
  }
  multiply_apart(call, plan, weight, allow_tf32, stand_ins[kSums]);
  if (plan.has_epilogue()) launch_in_parts(worker, plan, weight);
  if (stand_ins[kOutput]) stand_ins[kOutput]->write_back(worker);
}

}  // namespace sylvite::runtime
