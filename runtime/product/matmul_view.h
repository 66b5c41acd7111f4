// What choosing a method on the CPU knows of a plan, taken one way round, and what a kernel would
// then need copied.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "runtime/product/matmul_method.h"

namespace sylvite::runtime {

struct MatmulView {
  MatmulView(const MatmulPlan& p, bool transposed)
      : transposed(transposed),
        a(transposed ? kB : kA),
        b(transposed ? kA : kB),
        m(transposed ? p.n : p.m),
        n(transposed ? p.m : p.n),
        k(p.k),
        type(p.operands[kA].type),
        out_type(p.operands[kOut].type),
        fits(p.fits_kernel()) {
    for (const Loop<3>& loop : p.batch) {
      const auto extent = static_cast<double>(loop.extent);
      matrices *= extent;
      if (loop.strides[a] != 0) matrices_of_a *= extent;
      if (loop.strides[b] != 0) matrices_of_b *= extent;
    }
  }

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
  double matrices = 1, matrices_of_a = 1, matrices_of_b = 1;
};

inline bool contiguous(const Loop<3>& loop, MatmulOperand operand) {
  return loop.extent == 1 || loop.strides[operand] == 1;
}

inline bool is_dot(const ProductKernelInfo& kernel) { return kernel.variant == ProductMethod::dot; }
inline bool is_packed(const ProductKernelInfo& kernel) {
  return kernel.variant == ProductMethod::packed;
}

inline bool needs_scratch_for_a(const ProductKernelInfo& kernel, const MatmulView& v) {
  if (!v.addressable(v.a)) return true;
  if (v.type != type_of_a(kernel)) return true;
  if (contiguous(v.k, v.a)) return false;
  // Groups are packed quickly only from contiguous rows, and whole squares are transposed quickly.
  if (kernel.form != Grouping::plain)
    return contiguous(v.m, v.a) && v.m.extent >= 8 && v.k.extent >= 32;
  if (is_dot(kernel)) return true;
  // Each step of k is then in a cache line of its own, and those must stay in the first-level
  // cache if several tiles are to read them.
  const std::int64_t stride = std::abs(v.k.strides[v.a]) * v.type.bytes();
  const bool lines_collide = v.k.extent > 256 || (stride % 512 == 0 && v.k.extent > 8);
  return is_packed(kernel) && lines_collide &&
         (v.n.extent > 2 * kernel.tile_columns() || stride > 2048);
}

inline SumsGo where_sums_go(const ProductKernelInfo& kernel, const MatmulView& v) {
  if (!v.addressable(kOut) || !(is_dot(kernel) || contiguous(v.n, kOut)))
    return SumsGo::through_scratch;
  if (v.out_type.bits != 16) return SumsGo::to_output;
  // If b has been widened, the kernel is f32's, which cannot round.
  return kernel.input == v.out_type ? SumsGo::rounded : SumsGo::through_scratch;
}

}  // namespace sylvite::runtime
