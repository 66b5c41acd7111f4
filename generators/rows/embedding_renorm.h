// Shrinks, in place, each row that some sorted keys (see entry_order.h) name, if it is too long.
#pragma once

#include <Halide.h>

#include "generators/common/row_reduction.h"

namespace sylvite::generators {

struct Renorm {
  Halide::Var key{"key"};
  RowReduction largest;  // Powers are taken of the row over this, so that they cannot overflow.
  RowReduction powers;
  Halide::Func factor{"factor"};  // Below 1 for the first key of a row that is to shrink.
  Halide::RDom each;              // (column, key)
  Halide::Func shrunk{"shrunk"};
};

void schedule_cpu(Renorm& stages, const Halide::OutputImageParam& table);
void schedule_cuda(Renorm& stages);

}  // namespace sylvite::generators
