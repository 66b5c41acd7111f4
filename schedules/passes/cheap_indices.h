#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Makes kernels divide integers as unsigned, which takes a third of the instructions, and index
// their own memory in 32 bits. No dividend may be negative, and no divisor 0.
void use_cheap_indices(Halide::Pipeline& pipeline);

}  // namespace sylvite::generators
