// A pass for the CUDA schedules whose threads move whole vectors.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Makes every dense vector that a kernel loads from or stores to an argument move 128 bits at a
// time. Halide would not, since its 64-bit indices lose track of alignment. That depends on
// addresses and strides, so the runtime checks it before it chooses such a kernel.
void use_128_bit_accesses(Halide::Pipeline& pipeline);

}  // namespace sylvite::generators
