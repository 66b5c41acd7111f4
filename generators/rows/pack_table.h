// Quantises a table's rows, in exactly PyTorch's steps and roundings, and turns them back.
#pragma once

#include <Halide.h>

#include "generators/common/row_reduction.h"

namespace sylvite::generators {

// `ranges` has a tuple for each row.
void schedule_cpu_ranges(RowReduction& stages, Halide::Func ranges,
                         const Halide::OutputImageParam& table);

// For a result that is (column, row), and reads along the same row of `input`.
void schedule_cpu_rows(Halide::Func result, const Halide::OutputImageParam& input);

}  // namespace sylvite::generators
