// The runtime shares out the rows, a cache's worth at a time.
#include "generators/rows/pack_table.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu_ranges(RowReduction& s, Func ranges, const OutputImageParam& table) {
  ranges.specialize(table.dim(0).stride() == 1);
  schedule_cpu(s, LoopLevel(ranges, ranges.args().front()));
}

void schedule_cpu_rows(Func result, const OutputImageParam& input) {
  constexpr int kLanes = 16;
  const auto columns = result.output_buffer().dim(0);
  result
      .specialize(input.dim(0).stride() == 1 && columns.stride() == 1 && columns.extent() >= kLanes)
      .vectorize(result.args().front(), kLanes, TailStrategy::ShiftInwards);
}

}  // namespace sylvite::generators
