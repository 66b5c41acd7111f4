// The last cut of a product on the CPU: a block's slice of k becomes tasks, each of which is one
// call of the kernel on one thread.
#pragma once

#include "runtime/dispatch/kernel_info.h"
#include "runtime/product/matmul_blocks.h"

namespace sylvite::runtime {

// Fits the caches, and keeps the threads busy. Along n and m it is a whole number of tiles.
BlockSizes choose_task_size(const ProductKernelInfo& kernel, const MatmulBlock& block, int threads);

}  // namespace sylvite::runtime
