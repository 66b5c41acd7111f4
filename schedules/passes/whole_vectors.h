// A pass for the product's kernels that multiply several steps of k in one instruction.
#pragma once

#include <Halide.h>

#include <string>

namespace sylvite::generators {

// In the loop over `variable`, loads each vector of `buffer` in one piece. Halide gathers it, as it
// does not simplify `n % width` while a second dimension is vectorised inside n.
void load_in_one_piece(Halide::Pipeline& pipeline, const std::string& buffer,
                       const std::string& variable);

}  // namespace sylvite::generators
