// A rough count of the cycles that each of the CPU's kernels would take, by which a method is
// chosen.
#pragma once

#include "runtime/product/matmul_view.h"

namespace sylvite::runtime {

// How much of k one call of the kernel takes.
std::int64_t choose_depth(const ProductKernelInfo& kernel, const MatmulView& v);

struct KernelCost {
  const MatmulKernel* edge;  // The best, as in MatmulMethod.
  double cycles;             // For all the view's matrices, as are those below.
};
KernelCost kernel_cost(const MatmulKernel& kernel, const MatmulView& v);

// Of the copies around the kernel, and of the cache misses that no copy prevents.
double staging_cycles(const ProductKernelInfo& kernel, const MatmulView& v);

// For the batched kernel, and a plan in its form.
double batched_cycles(const ProductKernelInfo& kernel, const MatmulPlan& p);

}  // namespace sylvite::runtime
