// Passes for the branches that a `where` leaves in a loop. The CUDA schedules add them.
#pragma once

#include <Halide.h>

#include <string>

namespace sylvite::generators {

// Runs the loop over `variable` only through the values that its `where` lets in. Halide does that
// itself, except when the condition reads one stage and another stage is computed inside the loop.
void trim_to_condition(Halide::Pipeline& pipeline, const std::string& variable);

// An unrolled loop with a `where` tests the same condition before each step. This tests it once.
void merge_repeated_branches(Halide::Pipeline& pipeline);

}  // namespace sylvite::generators
