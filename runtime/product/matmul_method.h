// Fits a product to the CPU: which way round to take it, which kernel, and what to copy first. That
// sets the order of additions, so it does not know the thread count.
#pragma once

#include <cstdint>

#include "runtime/dispatch/kernel.h"
#include "runtime/product/matmul_plan.h"
#include "tables/matmul.h"

namespace sylvite::runtime {

using MatmulKernel = decltype(matmul_kernels)::value_type;

struct MatmulMethod {
  MatmulKernel kernel;
  bool transposed;  // If so, the rest is about plan.transposed().
  bool a_through_scratch;
  bool out_through_scratch;
  std::int64_t depth;  // How much of k one call of the kernel takes.
};

// The plan's tuned kernel if that suits, or else the one that a rough count of cycles favours.
MatmulMethod choose_method(const MatmulPlan& plan, Isa isa);

// How many steps of k share a lane.
inline int group_size(const ProductKernelInfo& kernel) { return static_cast<int>(kernel.form); }

}  // namespace sylvite::runtime
