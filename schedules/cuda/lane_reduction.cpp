#include "generators/common/lane_reduction.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(LaneReduction& s, const LoopLevel& block, int rows) {
  const Var row = s.row.front();
  const auto in_shared_memory = [&](Func func) {
    func.compute_at(block).store_in(MemoryType::GPUShared).never_partition_all();
    for (const Var& each : s.row) func.bound_extent(each, each.same_as(row) ? rows : 1);
    return func;
  };
  Func partials = in_shared_memory(s.partial.in());
  partials.reorder(std::vector<VarOrRVar>{s.lane, row}).gpu_threads(s.lane, row);
  s.partial.compute_at(partials, s.lane).store_in(MemoryType::Register);
  s.partial.update().never_partition_all();
  if (s.run.defined()) {
    s.run.compute_at(s.partial, s.each_turn).store_in(MemoryType::Register);
    s.run.update().never_partition_all();
  }
  for (const Func& fold : s.folds) in_shared_memory(fold).gpu_threads(s.lane, row);
  const Var first("first");
  in_shared_memory(s.total).split(row, row, first, 1).gpu_threads(first, row);
}

}  // namespace sylvite::generators
