#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Takes each loop over `across` whose body gathers one vector from `source`, where `source` is
// contiguous along `across` and the loop is as long as the vector. Loads that square by rows, and
// transposes it in registers. Halide's own shuffles for this took three times as long.
void transpose_in_registers(Halide::Pipeline& pipeline, const Halide::OutputImageParam& source,
                            const Halide::Var& across);

}  // namespace sylvite::generators
