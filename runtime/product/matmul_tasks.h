// Shares one call of a CPU product kernel among caches and threads.
#pragma once

#include "runtime/dispatch/kernel_info.h"
#include "runtime/product/matmul_blocks.h"

namespace sylvite::runtime {

// What one thread takes at a time: see MatmulTask in generators/product/matmul.h.
struct TaskSize {
  int columns;
  int rows;
  int batches;
};

TaskSize choose_task_size(const ProductKernelInfo& kernel, const MatmulBlock& block, int threads);

}  // namespace sylvite::runtime
