// The schedule of the reduction that follows a CUDA kernel's checks, and finds the earliest fault.
#pragma once

#include <Halide.h>

#include "generators/common/first_fault.h"

namespace sylvite::generators {

// Gives `stage` of `owner` a block for each block, and returns the Var of its one thread.
Halide::Var reduce_in_blocks(Least& stages, Halide::Stage stage, const Halide::Func& owner);

}  // namespace sylvite::generators
