// A block measures a few rows, and shrinks them once it has read them whole.
#include "generators/rows/embedding_renorm.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(Renorm& s) {
  const RVar block("block"), key("each_key"), turn("turn"), lane("lane");
  // Only one key of each row writes.
  s.shrunk.update()
      .allow_race_conditions()
      .split(s.each.y, block, key, RowReduction::kRowsInBlock, TailStrategy::GuardWithIf)
      .split(s.each.x, turn, lane, RowReduction::kLanes, TailStrategy::GuardWithIf)
      .reorder(turn, lane, key, block)
      .gpu_blocks(block)
      .gpu_threads(lane, key)
      .never_partition_all();

  const LoopLevel each_block(s.shrunk, block);
  s.factor.compute_at(each_block)
      .store_in(MemoryType::GPUShared)
      .bound_extent(s.key, RowReduction::kRowsInBlock)
      .gpu_threads(s.key);
  schedule_cuda(s.largest, each_block);
  schedule_cuda(s.powers, each_block);
}

}  // namespace sylvite::generators
