// A table's gradient is itself an embedding_bag, with the roles exchanged: each row of the table is
// a bag, whose entries name rows of grad_out. These pipelines give what that call needs, and the
// gradient of the per-sample weights.
#pragma once

#include <Halide.h>

#include "generators/common/row_reduction.h"

namespace sylvite::generators {

void schedule_cpu_terms(Halide::Func terms);

// `dots` has one value for each entry.
void schedule_cpu_dots(RowReduction& stages, Halide::Func dots, const Halide::Expr& is_narrow,
                       const Halide::OutputImageParam& table,
                       const Halide::OutputImageParam& grad_out,
                       const Halide::OutputImageParam& rows, Halide::Pipeline pipeline);

// `sums` is (column, row), and its update runs over the bags.
void schedule_cpu_scatter(Halide::Func sums);

}  // namespace sylvite::generators
