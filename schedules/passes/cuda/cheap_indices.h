// Passes that cut the integer arithmetic which a CUDA thread spends on finding its data.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Makes kernels divide integers as unsigned, which takes a third of the instructions, and index
// their own memory in 32 bits. It must be plain that no dividend is negative and no divisor is 0:
// give a scalar input its least value, and pass a loaded value through max().
void use_cheap_indices(Halide::Pipeline& pipeline);

// For a kernel that cuts a 64-bit offset into a page and a place in it, since coordinates are
// int32. Halide widens both again to make an address, and this leaves out that round trip.
void keep_pages_wide(Halide::Pipeline& pipeline, int page_bits);

}  // namespace sylvite::generators
