#include <algorithm>

#include "runtime/blas/blas.h"
#include "runtime/product/matmul.h"
#include "runtime/product/matmul_blocks.h"
#include "tables/matmul_blas.h"

namespace sylvite::runtime {

namespace {

// Up to 32 x 32 x 32, a matrix does not fill one of a BLAS's tiles, and what a call costs outweighs
// the arithmetic.
constexpr double kMostMultipliesForKernels = 32 * 32 * 32;
// One thread of our kernels takes a whole sum, where a BLAS can share it out.
constexpr double kLongestSumForKernels = 256;

bool is_wanted(const MatmulPlan& p, MatmulBackend backend, bool allow_tf32) {
  if (backend != MatmulBackend::automatic) return backend == MatmulBackend::blas;
  // No run has timed a tuned kernel against TF32.
  if (p.tuned != nullptr && !allow_tf32) return false;
  return is_large_product(p.m.extent, p.n.extent, p.k.extent);
}

}  // namespace

bool is_large_product(std::int64_t m, std::int64_t n, std::int64_t k) {
  const auto real = [](std::int64_t size) { return static_cast<double>(size); };
  return real(m) * real(n) * real(k) > kMostMultipliesForKernels || real(k) > kLongestSumForKernels;
}

bool matmul_blas(Call& call, const MatmulPlan& plan, bool allow_tf32) {
  Worker& worker = call.worker();
  if (worker.blas == nullptr || plan.k.extent == 0 ||
      !is_wanted(plan, call.matmul_backend(), allow_tf32) || !plan.fits_kernel()) {
    return false;
  }
  const auto* const stage = std::ranges::find_if(matmul_blas_kernels, [&](const auto& kernel) {
    return kernel.variant == worker.blas->library() && kernel.input == plan.operands[kA].type &&
           kernel.output == plan.operands[kOut].type;
  });
  if (stage == matmul_blas_kernels.end()) return false;

  const MatmulPlan p = plan.m.strides[kOut] == 1 && plan.n.extent > 1 ? plan.transposed() : plan;
  worker.expect_work(0);  // The library has its own threads.
  try {
    for_each_block(worker, p, kWholeProduct,
                   [&](Worker& /*same*/, const Operands& operands, const MatmulBlock& block) {
                     for_each_term(p.sums, operands, [&](const Term& term) {
                       const auto& [a, b, out] = term.operands;
                       worker.run(stage->run, buffer(a, block, kA), buffer(b, block, kB),
                                  allow_tf32, !term.is_first, buffer(out, block, kOut));
                     });
                   });
  } catch (const BlasRefusal&) {
    return false;
  }
  call.report_kernel(stage->name);
  return true;
}

}  // namespace sylvite::runtime
