#include "generators/common/lane_reduction.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(LaneReduction& s, int most_rows) {
  const Var row = s.row.front();
  s.total.compute_root().store_in(MemoryType::Stack).bound_storage(row, most_rows);
  s.total.never_partition_all();
  for (Func fold : s.folds)
    fold.compute_at(s.total, row).store_in(MemoryType::Register).vectorize(s.lane);
  s.partial.compute_at(s.total, row).store_in(MemoryType::Register).vectorize(s.lane);
  s.partial.update().reorder(s.lane, s.each_turn).vectorize(s.lane);
}

}  // namespace sylvite::generators
