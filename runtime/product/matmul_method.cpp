#include "runtime/product/matmul_method.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/dispatch/tuning.h"
#include "runtime/product/matmul_costs.h"

namespace sylvite::runtime {

namespace {

bool suits(const ProductKernelInfo& kernel, const MatmulView& v) {
  if (kernel.input != v.b_type() || kernel.variant == ProductMethod::batched) return false;
  if (is_packed(kernel)) return true;
  if (!v.addressable(v.b)) return false;
  if (!is_dot(kernel)) return contiguous(v.n, v.b);
  return v.k.strides[v.b] == 1 && v.k.extent >= kernel.tile_columns();
}

MatmulMethod method_of(const MatmulKernel& kernel, const MatmulView& v, const KernelCost& cost) {
  return {.kernel = kernel,
          .transposed = v.transposed,
          .a_through_scratch = needs_scratch_for_a(kernel, v),
          .sums_go = where_sums_go(kernel, v),
          .depth = choose_depth(kernel, v),
          .edge = cost.edge,
          .cycles = cost.cycles};
}

// Nothing unless the matrices are tiny, and many.
std::optional<MatmulMethod> batched_method(const MatmulPlan& plan, Isa isa,
                                           const MatmulKernel* tuned = nullptr) {
  constexpr std::int64_t kFewestMatrices = 16, kMostOperands = 256, kMostResults = 64;
  const DType type = plan.operands[kA].type;
  if (!has_fma(isa) || type == i8 || plan.k.extent > kMostOperands || !plan.fits_kernel() ||
      std::max({plan.m.extent, plan.n.extent, iterations(plan.batch)}) < kFewestMatrices) {
    return std::nullopt;
  }
  const MatmulPlan p = plan.batched();
  if (!p.batch[0].fits_kernel() || (p.m.extent + p.n.extent) * p.k.extent > kMostOperands ||
      p.m.extent * p.n.extent > kMostResults) {
    return std::nullopt;
  }
  const MatmulKernel& kernel = tuned != nullptr
                                   ? *tuned
                                   : find_kernel(matmul_kernels, {.isa = isa},
                                                 {ProductMethod::batched, Grouping::plain, type});
  const DType out_type = p.operands[kOut].type;
  const SumsGo narrow = out_type == type ? SumsGo::rounded : SumsGo::through_scratch;
  return MatmulMethod{.kernel = kernel,
                      .sums_go = out_type.bits > 16 ? SumsGo::to_output : narrow,
                      .depth = p.k.extent,
                      .cycles = batched_cycles(kernel, p)};
}

// It may write an element twice, so it cannot add one slice of k to another.
MatmulMethod autoscheduled(const MatmulKernel& kernel, const MatmulView& v) {
  const bool is_direct = where_sums_go(kernel, v) == SumsGo::to_output;
  return {.kernel = kernel,
          .a_through_scratch = v.type.bits == 16 || !contiguous(v.k, kA),
          .sums_go = is_direct ? SumsGo::to_output : SumsGo::through_scratch,
          .depth = v.k.extent,
          .autoscheduled = true,
          .cycles = HUGE_VAL};
}

// The cheapest of the kernels that it is shown, either way round.
class Contest {
 public:
  explicit Contest(const MatmulPlan& plan)
      : views_{MatmulView(plan, false), MatmulView(plan, true)} {}

  void consider(const MatmulKernel& kernel) {
    for (const MatmulView& v : views_) {
      if (!suits(kernel, v)) continue;
      KernelCost cost = kernel_cost(kernel, v);
      // Choosing is much of a small call, so a kernel that has lost already is costed no further.
      if (cost.cycles < least_.cycles) cost.cycles += staging_cycles(kernel, v);
      if (cost.cycles >= least_.cycles) continue;
      least_ = cost;
      best_ = &kernel;
      best_view_ = &v;
    }
  }

  [[nodiscard]] const MatmulView& as_planned() const { return views_[0]; }
  [[nodiscard]] bool has_winner() const { return best_ != nullptr; }
  [[nodiscard]] MatmulMethod winner() const { return method_of(*best_, *best_view_, least_); }

 private:
  std::array<MatmulView, 2> views_;
  const MatmulKernel* best_ = nullptr;
  const MatmulView* best_view_ = nullptr;
  KernelCost least_{nullptr, HUGE_VAL};
};

std::optional<MatmulMethod> tuned_method(const MatmulPlan& plan, Isa isa) {
  if (plan.tuned == nullptr || !plan.fits_kernel()) return std::nullopt;
  const auto kernel = as_row<MatmulKernel>(*plan.tuned);
  if (kernel.variant == ProductMethod::batched) return batched_method(plan, isa, &kernel);
  Contest contest(plan);
  if (plan.tuned->autoscheduled) return autoscheduled(kernel, contest.as_planned());
  contest.consider(kernel);
  return contest.has_winner() ? std::optional(contest.winner()) : std::nullopt;
}

// The dot-product instructions add kernels to the set before them, where other sets replace them.
// On Arm they come with f16 casts, and so replace f16's kernels too.
Isa oldest_that_competes(Isa isa, DType type) {
  if (isa == Isa::neon_dot) return type == f16 ? isa : Isa::neon;
  return has_avx512(isa) ? Isa::avx512 : isa;
}

}  // namespace

MatmulMethod choose_method(const MatmulPlan& plan, Isa isa) {
  if (const auto tuned = tuned_method(plan, isa)) return *tuned;
  Contest contest(plan);
  const DType type = plan.operands[kA].type;
  const bool may_be_widened = !contest.as_planned().fits;
  // A few columns may fill AVX2's narrower vectors, and then need no mask.
  const bool is_narrow = has_avx512(isa) && std::max(plan.m.extent, plan.n.extent) <= 16;
  for (const MatmulKernel& kernel : matmul_kernels) {
    if (kernel.input != type && !may_be_widened) continue;
    const Isa own = kernel.target.isa;
    if (own == isa || own == oldest_that_competes(isa, kernel.input) ||
        (is_narrow && own == Isa::avx2 && kernel.variant == ProductMethod::streaming)) {
      contest.consider(kernel);
    }
  }
  if (!contest.has_winner()) unsupported("there is no kernel for ", type);
  const MatmulMethod method = contest.winner();
  const auto batched = batched_method(plan, isa);
  return batched && batched->cycles < method.cycles ? *batched : method;
}

}  // namespace sylvite::runtime
