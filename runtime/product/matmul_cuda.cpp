// Brings a MatmulPlan to Sylvite's own CUDA kernels, which take any strides that fit int32.
#include <algorithm>
#include <optional>

#include "runtime/dispatch/tuning.h"
#include "runtime/product/matmul.h"
#include "runtime/product/matmul_blocks.h"
#include "runtime/staging/stand_in.h"
#include "tables/matmul_cuda.h"

namespace sylvite::runtime {

namespace {

// Even with one result in each, the blocks of threads then fit the grid.
constexpr BlockLimits kLargestLaunch{.columns = 1 << 30, .elements = 1 << 30, .rows = 1 << 30};

// Squares in shared memory, unless most of one would be wasted.
auto choose_kernel(const MatmulPlan& p) {
  if (p.tuned != nullptr && p.tuned->input == p.operands[kA].type) {
    return as_row<decltype(matmul_cuda_kernels)::value_type>(*p.tuned);
  }
  const std::int64_t shorter = std::min(p.m.extent, p.n.extent);
  const int rows = shorter > 32 ? 64 : (shorter > 2 ? 4 : 1);
  const int columns = rows == 4 ? 4 : 1;
  return find_kernel(matmul_cuda_kernels, [&](const ProductKernelInfo& kernel) {
    return kernel.input == p.operands[kA].type && kernel.output == p.operands[kOut].type &&
           kernel.tile_rows == rows && kernel.tile_vectors == columns;
  });
}

}  // namespace

void matmul_cuda(Call& call, const MatmulPlan& plan) {
  Worker& worker = call.worker();
  MatmulPlan p = plan.m.strides[kOut] == 1 ? plan.transposed() : plan;
  if (p.k.extent > kMaxTiledExtent) {
    unsupported("the size to sum over is ", p.k.extent, ", but on CUDA the limit is ",
                kMaxTiledExtent);
  }
  const auto depth = static_cast<int>(p.k.extent);
  if (depth == 0) {
    // Nothing is read, but a kernel refuses null and empty buffers.
    p.k = Loop<3>::once();
    p.operands[kA].data = p.operands[kB].data = p.operands[kOut].data;
  }

  std::optional<StandIn> a, b, out;
  if (!p.fits_kernel()) {
    a.emplace(worker, StandIn::For::input, p.operands[kA], kA, p.loops(p.k, p.m));
    b.emplace(worker, StandIn::For::input, p.operands[kB], kB, p.loops(p.n, p.k));
    out.emplace(worker, StandIn::For::output, p.operands[kOut], kOut, p.loops(p.n, p.m));
  }

  const auto kernel = choose_kernel(p);
  call.report_kernel(kernel.name);
  for_each_block(worker, p, kLargestLaunch,
                 [&](Worker& /*same*/, const Operands& operands, const MatmulBlock& block) {
                   const auto& [left, right, result] = operands;
                   worker.run(kernel.run, buffer(left, block, kA), buffer(right, block, kB), depth,
                              buffer(result, block, kOut));
                 });
  if (out) out->write_back(worker);
}

}  // namespace sylvite::runtime
