// Passes that turn gathers and scatters into whole vectors, transposed in registers. The CPU
// schedules add them where a tensor is contiguous across the vector, and not along it.
#pragma once

#include <Halide.h>

#include <string>
#include <vector>

namespace sylvite::generators {

// Takes each loop over `across`, which must be as long as a vector, and in which each of `sources`
// is contiguous. For every vector that the body gathers from one, it loads the square of all the
// steps by rows, and transposes that. Halide's own shuffles for this took three times as long.
void transpose_loads(Halide::Pipeline& pipeline,
                     const std::vector<Halide::OutputImageParam>& sources,
                     const std::string& across);

// The same for a loop that is too long to unroll, and whose vectors may be several squares wide.
// All that it gathers from `sources` is loaded before it, in squares of `side`, and kept on the
// stack.
void transpose_loads_ahead(Halide::Pipeline& pipeline,
                           const std::vector<Halide::OutputImageParam>& sources,
                           const std::string& across, int side);

// The mirror image: the loop scatters one vector to `destination`, which is contiguous along
// `across`. The vectors are collected, and stored in squares of `side` after the loop.
void transpose_stores(Halide::Pipeline& pipeline, const Halide::OutputImageParam& destination,
                      const std::string& across, int side);

// The widest square of this type that shuffles well: a row of it fills one AVX register.
int square_side(Halide::Type type, int lanes);

}  // namespace sylvite::generators
