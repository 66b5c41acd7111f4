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
  Least least;
  Halide::Func prepared;
};

// What a block needs to report a fault itself. Of `earlier`, the rows are the last stage.
struct OwnReport {
  Least earlier;
  Halide::Func writes{"writes"};
  Halide::Func record;
};

// One launch writes the prepared array, and either each block's least value or the record.
void schedule_cuda(Preparation& stages, Halide::Func earliest, Halide::Pipeline pipeline);
void schedule_cuda(Preparation& stages, OwnReport& report, Halide::Pipeline pipeline);

// One thread for each item of bag_pieces.h.
void schedule_cuda_sizes(Halide::Func spans, Halide::Func sizes);

}  // namespace sylvite::generators
