#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Makes every dense vector that a kernel loads from or stores to an argument move 128 bits at a
// time. The caller must have checked the alignment, of which Halide's 64-bit indices lose track.
void use_128_bit_accesses(Halide::Pipeline& pipeline);

}  // namespace sylvite::generators
