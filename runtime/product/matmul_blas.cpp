#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include "runtime/blas/blas.h"
#include "runtime/product/matmul.h"
#include "runtime/product/matmul_blocks.h"
#include "runtime/staging/stand_in.h"
#include "tables/matmul_blas.h"

namespace sylvite::runtime {

namespace {

// Up to 32 x 32 x 32, a matrix does not fill one of a BLAS's tiles, and what a call costs outweighs
// the arithmetic.
constexpr double kMostMultipliesForKernels = 32 * 32 * 32;
// One thread of our kernels takes a whole sum, where a BLAS can share it out.
constexpr double kLongestSumForKernels = 256;

// About what a GPU multiplies in the time of a launch, without tensor cores.
constexpr double kMultipliesInLaunch = 1 << 20;
// Below this, one of our threads has so little of each matrix that its neighbours read the rest.
constexpr double kFewestMultipliesInBatch = 16 * 16 * 8;
// A copy costs about as much as using each of its elements this many times.
constexpr std::int64_t kUsesThatRepayCopy = 16;

double multiplies_in_each(const MatmulPlan& p) {
  return static_cast<double>(p.m.extent * p.n.extent) * static_cast<double>(p.k.extent);
}

bool outlasts_launch(const MatmulPlan& p) {
  return multiplies_in_each(p) * static_cast<double>(iterations(p.batch)) > kMultipliesInLaunch;
}

bool is_wanted(const Call& call, const MatmulPlan& p, bool allow_tf32) {
  const MatmulBackend backend = call.matmul_backend();
  if (backend != MatmulBackend::automatic) return backend == MatmulBackend::blas;
  // No run has timed a tuned kernel against TF32.
  if (p.tuned != nullptr && !allow_tf32) return false;
  // cuBLAS takes a whole batch in one call.
  return is_large_product(p.m.extent, p.n.extent, p.k.extent) ||
         (call.on_cuda() && multiplies_in_each(p) >= kFewestMultipliesInBatch &&
          outlasts_launch(p));
}

// Our CUDA kernels take any layout but have no tensor cores, so for a large product it pays to copy
// the operands that cuBLAS would refuse. A matrix that a batch shares is copied once.
class DenseOperands {
 public:
  DenseOperands(Worker& worker, MatmulPlan& p) {
    if (!worker.on_cuda() || !outlasts_launch(p)) return;
    // For each operand, its matrix's two loops, and the one along which it is used again.
    const std::array<std::array<Loop<3>*, 3>, 3> roles = {
        {{&p.k, &p.m, &p.n}, {&p.n, &p.k, &p.m}, {&p.n, &p.m, &p.k}}};
    const auto is_refused = [&](int t) { return !is_blas_matrix(*roles[t][0], *roles[t][1], t); };
    for (const int t : {kA, kB, kOut}) {
      if (is_refused(t) && roles[t][2]->extent < kUsesThatRepayCopy &&
          static_cast<double>(p.k.extent) <= kLongestSumForKernels) {
        return;
      }
    }
    for (const int t : {kA, kB, kOut}) {
      if (!is_refused(t)) continue;
      auto [inner, outer, again] = roles[t];
      if (t != kOut && std::abs(outer->strides[t]) < std::abs(inner->strides[t])) {
        std::swap(inner, outer);
      }
      copies_[t].emplace(worker, t == kOut ? StandIn::For::output : StandIn::For::input,
                         p.operands[t], t, p.loops(*inner, *outer), p.operands[t].type,
                         /*expanded=*/2);
    }
  }

  void write_back(Worker& worker) const {
    if (const auto& out = copies_[kOut]) out->write_back(worker);
  }

 private:
  std::array<std::optional<StandIn>, 3> copies_;
};

}  // namespace

bool is_blas_matrix(const Loop<3>& first, const Loop<3>& second, int t) {
  const auto runs_along = [t](const Loop<3>& along, const Loop<3>& across) {
    return (along.extent == 1 || along.strides[t] == 1) &&
           (across.extent == 1 || across.strides[t] >= along.extent);
  };
  return runs_along(first, second) || runs_along(second, first);
}

bool is_large_product(std::int64_t m, std::int64_t n, std::int64_t k) {
  const auto real = [](std::int64_t size) { return static_cast<double>(size); };
  return real(m) * real(n) * real(k) > kMostMultipliesForKernels || real(k) > kLongestSumForKernels;
}

bool matmul_blas(Call& call, const MatmulPlan& plan, bool allow_tf32) {
  Worker& worker = call.worker();
  if (worker.blas == nullptr || plan.k.extent == 0 || !is_wanted(call, plan, allow_tf32) ||
      !plan.fits_kernel()) {
    return false;
  }
  const auto* const stage = std::ranges::find_if(matmul_blas_kernels, [&](const auto& kernel) {
    return kernel.variant == worker.blas->library() && kernel.input == plan.operands[kA].type &&
           kernel.output == plan.operands[kOut].type;
  });
  if (stage == matmul_blas_kernels.end()) return false;

  MatmulPlan p = plan.m.strides[kOut] == 1 && plan.n.extent > 1 ? plan.transposed() : plan;
  const DenseOperands dense(worker, p);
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
  dense.write_back(worker);
  call.report_kernel(stage->name);
  return true;
}

}  // namespace sylvite::runtime
