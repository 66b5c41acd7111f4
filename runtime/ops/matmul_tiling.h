// Fits a product to the CPU: which way round to take it, which kernel, and how to share it out.
// Only the last may depend on the thread count, since the others set the order of additions.
#pragma once

#include <cstdint>

#include "runtime/kernel.h"
#include "runtime/ops/matmul_blocks.h"
#include "runtime/ops/matmul_plan.h"
#include "tables/matmul.h"

namespace sylvite::runtime {

using MatmulKernel = decltype(matmul_kernels)::value_type;

// Kernels run their vectors along n, so that should be long, and contiguous in the output.
bool better_transposed(const MatmulPlan& plan);

const MatmulKernel& choose_kernel(const MatmulPlan& plan, Isa isa);

// How much of k one call of the kernel takes.
std::int64_t choose_depth(const MatmulKernel& kernel, std::int64_t k);

// What one thread takes at a time: see MatmulTask in generators/matmul.h.
struct TaskSize {
  int columns;
  int rows;
  int batches;
};

TaskSize choose_task_size(const MatmulKernel& kernel, const MatmulBlock& block, int threads);

}  // namespace sylvite::runtime
