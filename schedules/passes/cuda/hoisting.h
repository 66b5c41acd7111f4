// A pass for a CUDA thread that repeats a long piece of code.
#pragma once

#include <Halide.h>

#include <string>

namespace sylvite::generators {

// Halide and LLVM move every address that does not change out of a loop. Around a long body that
// takes so many registers that few threads fit the GPU at once. This keeps inside the loop over
// `variable` all that depends on the thread.
void keep_addresses_inside(Halide::Pipeline& pipeline, const std::string& variable);

}  // namespace sylvite::generators
