// A pass that saves a launch, by giving a small CUDA kernel's work to a block of another's.
// Halide's own compute_with() would need both to have the same loops and no specialisations.
#pragma once

#include <Halide.h>

#include <string>

namespace sylvite::generators {

// `guest` is a Func whose kernel is a single block. Each other kernel must have blocks of the same
// size, and its first block then runs the guest too. So exactly one of them may run in a call, and
// it must neither read nor write what the guest writes.
void run_in_first_block(Halide::Pipeline& pipeline, const std::string& guest);

}  // namespace sylvite::generators
