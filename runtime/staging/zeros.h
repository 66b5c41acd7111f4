// Clears an output on the CPU, where most of it, or all, gets nothing from a kernel.
#pragma once

#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

void write_zeros(Worker& worker, Elements first, const Loops<1>& loops);

inline void clear(Worker& worker, const Tensor& tensor) {
  Loops<1> loops;
  for (int d = 0; d < tensor.rank(); ++d) loops.push_back({tensor.sizes[d], {tensor.strides[d]}});
  write_zeros(worker, tensor.elements(), loops);
}

}  // namespace sylvite::runtime
