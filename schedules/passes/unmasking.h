// A pass for processors without masked loads, where LLVM would test and load each lane by itself.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Each masked load first asks whether all of its lanes are wanted, and is then a plain one.
void try_whole_vectors_first(Halide::Pipeline& pipeline);

}  // namespace sylvite::generators
