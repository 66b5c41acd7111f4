// On CUDA the host cannot look at offsets and indices, so these small pipelines check them, report
// the first fault, and give the optional outputs that depend on nothing else.
//
// The prepared array holds each table's bounds and then each table's rows, as int32. Entries that
// do not count are marked as in protocol/faults.h.
#pragma once

#include <Halide.h>

#include "generators/common/first_fault.h"

namespace sylvite::generators {

struct Preparation {
  Halide::Func checked;
  Halide::Func prepared;
  Halide::Func described;  // The fields of a block's earliest fault.
  Halide::Func findings;
};

// One launch writes both the prepared array and each block's findings.
void schedule_cuda(Least& s, const Preparation& stages, Halide::Pipeline pipeline);

// One thread for each item of bag_pieces.h.
void schedule_cuda_sizes(Halide::Func spans, Halide::Func sizes);

}  // namespace sylvite::generators
