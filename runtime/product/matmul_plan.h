// After its checks, a product becomes a plan, which every backend runs. That resolves broadcasting
// once: a broadcast operand has a stride of 0 in some loops, and is never expanded.
#pragma once

#include <cstdint>

#include "protocol/product.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/dispatch/tuned_kernel.h"

namespace sylvite::runtime {

using protocol::Grouping, protocol::ProductMethod;
using ProductKernelInfo = KernelInfo<ProductMethod, Grouping>;

// How many steps of k share a lane.
inline int group_size(const ProductKernelInfo& kernel) { return static_cast<int>(kernel.form); }

// Positions in a loop's strides.
enum MatmulOperand : std::uint8_t { kA, kB, kOut };

// out[batch, m, n] = sum over k of a[batch, m, k] * b[batch, k, n]
struct MatmulPlan {
  std::array<Elements, 3> operands;
  Loop<3> m;  // b stays put.
  Loop<3> n;  // a stays put.
  Loop<3> k;  // out stays put.
  Loops<3> batch;
  Loops<3> sums;  // Further loops to sum over. Only a gradient has them.
  const TunedKernel* tuned = nullptr;
  bool adds_to_output = false;  // On the CPU, and for a wide output.

  // Those two, and then all of `batch` and `sums`.
  LoopPointers<3> loops(Loop<3>& first, Loop<3>& second);

  [[nodiscard]] std::int64_t results() const { return m.extent * n.extent * iterations(batch); }

  // Whether a kernel can address one matrix of each operand.
  [[nodiscard]] bool fits_kernel() const {
    return m.fits_kernel() && n.fits_kernel() && k.fits_kernel();
  }

  // The same product, as out^T = b^T x a^T.
  [[nodiscard]] MatmulPlan transposed() const;
  // The same product, with the longest loop over its output as the first of its batch.
  [[nodiscard]] MatmulPlan batched() const;
};

// `loops` walk the output, one for each dimension. Any over which b stays put can serve as m, so a
// batch that shares its b becomes more rows of one product. The longest of `sums` serves as k.
MatmulPlan plan_matmul(const std::array<Elements, 3>& operands, const Loops<3>& loops,
                       const Loops<3>& sums);

}  // namespace sylvite::runtime
