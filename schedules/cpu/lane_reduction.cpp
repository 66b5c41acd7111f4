#include "generators/common/lane_reduction.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(LaneReduction& s, int most_rows, const Expr& variant) {
  const Var row = s.row.front();
  s.total.compute_root().store_in(MemoryType::Stack).bound_storage(row, most_rows);
  s.total.never_partition_all();
  for (Func fold : s.folds)
    fold.compute_at(s.total, row).store_in(MemoryType::Register).vectorize(s.lane);
  s.partial.compute_at(s.total, row).store_in(MemoryType::Register).vectorize(s.lane);
  s.partial.update().reorder(s.lane, s.each_turn).vectorize(s.lane);
  std::vector<Stage> cases = {s.total};
  if (variant.defined()) cases.push_back(s.total.specialize(variant));
  if (!s.run.defined()) return;
  for (Stage& each : cases) each.specialize(s.is_one_run);
  s.partial.update().never_partition_all();
  s.run.compute_at(s.partial, s.each_turn).store_in(MemoryType::Register).vectorize(s.lane);
  s.run.update().reorder(s.lane, s.turn_in_run).vectorize(s.lane);
}

}  // namespace sylvite::generators
