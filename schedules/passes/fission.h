// A pass that cuts a scan's innermost loop in two, so that the processor can overlap its steps.
#pragma once

#include <Halide.h>

#include <string>
#include <vector>

namespace sylvite::generators {

// Cuts the loop over `variable`, of at most `length` iterations, in two. The first updates the
// `carried` buffers, each in one place, and keeps their values at each step. The second works out
// the `results` from those, and may read what they held. Halide cannot do this itself, since the
// second loop's stage would be a part of the first's.
void split_off_results(Halide::Pipeline& pipeline, const std::string& variable, int length,
                       const std::vector<Halide::OutputImageParam>& carried,
                       const std::vector<Halide::OutputImageParam>& results);

}  // namespace sylvite::generators
