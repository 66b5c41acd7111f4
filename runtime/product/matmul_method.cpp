// Times here are in cycles, on a core that does two FMAs or two loads in one. The constants were
// fitted to ./dev bench --peers --sweep.
#include "runtime/product/matmul_method.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "runtime/dispatch/tuning.h"

namespace sylvite::runtime {

namespace {

// A plan, one way round.
struct View {
  View(const MatmulPlan& p, bool transposed)
      : transposed(transposed),
        a(transposed ? kB : kA),
        b(transposed ? kA : kB),
        m(transposed ? p.n : p.m),
        n(transposed ? p.m : p.n),
        k(p.k),
        type(p.operands[kA].type),
        out_type(p.operands[kOut].type),
        fits(p.fits_kernel()) {}

  [[nodiscard]] bool addressable(MatmulOperand t) const {
    return fits || std::max({std::abs(m.strides[t]), std::abs(n.strides[t]),
                             std::abs(k.strides[t])}) <= kMaxExtent;
  }

  // A b that no kernel can address gets a stand-in, which widens it.
  [[nodiscard]] DType b_type() const { return type.bits == 16 && !addressable(b) ? f32 : type; }

  bool transposed;
  MatmulOperand a, b;
  const Loop<3>&m, &n, &k;
  DType type, out_type;
  bool fits;
  double matrices = 1, matrices_of_a = 1;
};

bool contiguous(const Loop<3>& loop, MatmulOperand operand) {
  return loop.extent == 1 || loop.strides[operand] == 1;
}

bool is_dot(const ProductKernelInfo& kernel) { return kernel.variant == ProductMethod::dot; }
bool is_packed(const ProductKernelInfo& kernel) { return kernel.variant == ProductMethod::packed; }

bool suits(const ProductKernelInfo& kernel, const View& v) {
  if (kernel.input != v.b_type()) return false;
  // A stand-in for a is f32, which kernels that take groups of bf16 do not.
  if (is_packed(kernel)) return v.fits || kernel.input != bf16 || kernel.form == Grouping::plain;
  if (!v.addressable(v.b)) return false;
  if (!is_dot(kernel)) return contiguous(v.n, v.b);
  return v.k.strides[v.b] == 1 && v.k.extent >= kernel.tile_columns();
}

bool needs_scratch_for_a(const ProductKernelInfo& kernel, const View& v) {
  if (!v.addressable(v.a)) return true;
  if (kernel.form != Grouping::plain) return false;
  if (v.type.bits == 16) return true;
  if (contiguous(v.k, v.a)) return false;
  if (is_dot(kernel)) return true;
  // Each step of k is then in a cache line of its own, and those must stay in the first-level
  // cache if several tiles are to read them.
  const std::int64_t stride = std::abs(v.k.strides[v.a]) * v.type.bytes();
  const bool lines_collide = v.k.extent > 256 || (stride % 512 == 0 && v.k.extent > 8);
  return is_packed(kernel) && lines_collide &&
         (v.n.extent > 2 * kernel.tile_columns() || stride > 2048);
}

SumsGo where_sums_go(const ProductKernelInfo& kernel, const View& v) {
  if (!v.addressable(kOut) || !(is_dot(kernel) || contiguous(v.n, kOut)))
    return SumsGo::through_scratch;
  if (v.out_type.bits != 16) return SumsGo::to_output;
  // If b has been widened, the kernel is f32's, which cannot round.
  return kernel.input == v.out_type ? SumsGo::rounded : SumsGo::through_scratch;
}

double count(std::int64_t extent, std::int64_t tile = 1) {
  // A 32-bit division is much the faster, and extents fit.
  return (static_cast<std::uint32_t>(extent) - 1) / static_cast<std::uint32_t>(tile) + 1;  // NOLINT
}

// For one matrix, that is to be contiguous along `x`.
double copy_cycles(const Loop<3>& x, const Loop<3>& y, MatmulOperand t) {
  const bool in_vectors =
      x.extent >= 8 && (contiguous(x, t) || (contiguous(y, t) && y.extent >= 8));
  return count(y.extent) *
         (count(x.extent) * (in_vectors ? (contiguous(x, t) ? 0.3 : 0.8) : 2.5) + 2);
}

double kernel_cycles(const ProductKernelInfo& kernel, const View& v) {
  const double m = count(v.m.extent), k = count(v.k.extent);
  const std::int64_t columns = kernel.tile_columns();
  const double rows = kernel.tile_rows, vectors = kernel.tile_vectors;
  if (is_dot(kernel)) {
    const double step = std::max((rows + 1) * vectors / 2, 3.0);
    return m * count(v.n.extent, kernel.tile_rows) * (count(v.k.extent, columns) * step + 16);
  }
  const double panels = count(v.n.extent, columns);
  const bool ragged = v.n.extent * kernel.tile_vectors % columns != 0;
  const double masked_stores = ragged ? 8 * m : 0;
  const bool has_masks = kernel.input.bits >= 32 || kernel.target.isa >= Isa::avx512;
  const double ragged_load = v.n.extent % columns == 0 ? 0 : (has_masks ? 1 : 2 * count(columns));
  if (!is_packed(kernel)) {
    return m * (k * (std::max(panels * vectors * 0.9, 5.0) + ragged_load) + panels * vectors * 4) +
           masked_stores + 60;
  }
  // Narrow tiles lose a little more than this, to loop overheads and reloading a.
  const double step = std::max(rows * vectors, rows + vectors + 1) / 2 + 0.5;
  const double tile = k / group_size(kernel) * step + 1.5 * rows * vectors + 12;
  double packing = panels * 2 * count(columns);
  if (contiguous(v.k, v.b) && v.k.extent >= 8) packing = panels * vectors * 4;
  if (v.n.strides[v.b] == 1) packing = panels * vectors * 2 + ragged_load;
  // Groups of a are packed too, and only the whole vectors of a contiguous row quickly.
  const double singly = contiguous(v.k, v.a) ? std::min(k, 32.0) : k;
  const double packing_a = kernel.form == Grouping::plain ? 0 : m * (0.05 * k + 2 * singly);
  return count(v.m.extent, kernel.tile_rows) * panels * tile + k * packing + packing_a +
         masked_stores + 60;
}

// Of the copies around the kernel, or of the cache misses that no copy prevents.
double staging_cycles(const ProductKernelInfo& kernel, const View& v) {
  constexpr double kCall = 400;
  double total = 0;
  if (needs_scratch_for_a(kernel, v)) {
    total += kCall + v.matrices_of_a * copy_cycles(v.k, v.m, v.a);
  } else if (!contiguous(v.k, v.a)) {
    // Nothing prefetches it, which tells once it has left the cache.
    const double elements = v.matrices_of_a * count(v.m.extent) * count(v.k.extent);
    total += 2 * std::max(elements - (1 << 17), 0.0);
  }
  if (where_sums_go(kernel, v) == SumsGo::through_scratch)
    total += kCall + v.matrices * copy_cycles(v.n, v.m, kOut);
  return total;
}

std::int64_t choose_depth(const ProductKernelInfo& kernel, std::int64_t k) {
  // A packed tile's rows of a then stay in the first-level cache, and the others' in the second.
  const std::int64_t most = (is_packed(kernel) ? 3072 * group_size(kernel) : 65536) /
                            accumulator_for(kernel.input).bytes();
  if (k <= most) return k;
  std::int64_t depth = ceil_div(k, ceil_div(k, most));
  // Even the last slice of a dot product must fill a vector.
  while (is_dot(kernel) && (k - 1) % depth + 1 < kernel.tile_columns()) ++depth;
  return depth;
}

// It may write an element twice, so it cannot add one slice of k to another.
MatmulMethod autoscheduled(const MatmulKernel& kernel, const View& v) {
  const bool is_direct = where_sums_go(kernel, v) == SumsGo::to_output;
  return {.kernel = kernel,
          .a_through_scratch = v.type.bits == 16 || !contiguous(v.k, kA),
          .sums_go = is_direct ? SumsGo::to_output : SumsGo::through_scratch,
          .depth = v.k.extent,
          .autoscheduled = true};
}

}  // namespace

MatmulMethod choose_method(const MatmulPlan& plan, Isa isa) {
  std::array views{View(plan, false), View(plan, true)};
  if (plan.tuned != nullptr && plan.tuned->autoscheduled && views[0].fits)
    return autoscheduled(as_row<MatmulKernel>(*plan.tuned), views[0]);
  for (View& v : views) {
    for (const Loop<3>& loop : plan.batch) {
      v.matrices *= count(loop.extent);
      if (loop.strides[v.a] != 0) v.matrices_of_a *= count(loop.extent);
    }
  }

  const MatmulKernel* best = nullptr;
  const View* best_view = nullptr;
  double least = HUGE_VAL;
  const auto consider = [&](const MatmulKernel& kernel) {
    for (const View& v : views) {
      if (!suits(kernel, v)) continue;
      double time = v.matrices * kernel_cycles(kernel, v);
      // Choosing is much of a small call, so a kernel that has lost already is costed no further.
      if (time < least) time += staging_cycles(kernel, v);
      if (time >= least) continue;
      least = time;
      best = &kernel;
      best_view = &v;
    }
  };

  std::optional<MatmulKernel> tuned;
  if (plan.tuned != nullptr && views[0].fits)
    consider(tuned.emplace(as_row<MatmulKernel>(*plan.tuned)));
  if (best == nullptr) {
    // The dot-product instructions add kernels to AVX-512's, where other sets replace them.
    const Isa oldest = std::min(isa, Isa::avx512);
    const DType type = views[0].type;
    const bool may_be_widened = !views[0].fits;
    for (const MatmulKernel& kernel : matmul_kernels) {
      if (kernel.input != type && !may_be_widened) continue;
      if (kernel.target.isa == oldest || kernel.target.isa == isa) consider(kernel);
    }
  }
  if (best == nullptr) unsupported("there is no kernel for ", views[0].type);
  return {*best, best_view->transposed, needs_scratch_for_a(*best, *best_view),
          where_sums_go(*best, *best_view), choose_depth(*best, plan.k.extent)};
}

}  // namespace sylvite::runtime
