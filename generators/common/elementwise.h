// The CUDA schedule of small pipelines whose every point is independent.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

inline constexpr int kBlockThreads = 256;

// One thread for each point of `func`, of which there must be fewer than 2^31.
void schedule_cuda_elementwise(Halide::Func func);

}  // namespace sylvite::generators
