#pragma once

#include <Halide.h>

#include <string>

namespace sylvite::generators {

// Takes each loop over `across` whose body gathers one vector from `source`, where `source` is
// contiguous along `across` and the loop is as long as the vector. Loads that square by rows, and
// transposes it in registers. Halide's own shuffles for this took three times as long.
void transpose_loads(Halide::Pipeline& pipeline, const Halide::OutputImageParam& source,
                     const std::string& across);

// The mirror image: the loop scatters one vector to `destination`, which is contiguous along
// `across`. The vectors are collected, and stored in squares of `side` after the loop.
void transpose_stores(Halide::Pipeline& pipeline, const Halide::OutputImageParam& destination,
                      const std::string& across, int side);

// The widest square of this type that shuffles well: a row of it fills one AVX register.
int square_side(Halide::Type type, int lanes);

}  // namespace sylvite::generators
