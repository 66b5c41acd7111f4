// One launch. A row's threads pass over it three times, and find it in the cache after the first.
#include "generators/rows/norms.h"

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(RowNorm& s, int rows) {
  const std::vector<Var> at = s.output.args();
  const Var turn("turn"), lane("lane"), band("band");
  const Var& row = at[1];
  Stage stage = s.output;
  stage.split(s.column, turn, lane, s.reductions.front().lanes, TailStrategy::GuardWithIf)
      .split(row, band, row, rows, TailStrategy::GuardWithIf)
      .reorder(turn, lane, row, band)
      .gpu_threads(lane, row);
  const Var block = fuse_all(stage, {band, at[2], at[3]});
  stage.gpu_blocks(block).never_partition_all();

  const LoopLevel each_block(s.output, block);
  for (LaneReduction& reduction : s.reductions) schedule_cuda(reduction, each_block, rows);
  s.factors.compute_at(s.output, lane).store_in(MemoryType::Register);
  for (const Var& each : s.factors.args()) s.factors.bound_extent(each, 1);
}

}  // namespace sylvite::generators
