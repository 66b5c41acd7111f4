// The schedule of matmul_totals.cpp.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// One thread for each point of the update.
void schedule_cuda_totals(Halide::Func totals);

}  // namespace sylvite::generators
