// A block takes a few rows, and neighbouring threads take neighbouring columns.
#include "generators/rows/update_rows.h"

#include "schedules/cuda/first_fault.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(RowStep& s) {
  constexpr int kLanes = 32, kRowsInBlock = 8;
  const RVar block("block"), entry("each_entry"), turn("turn"), lane("lane");
  // No two entries have the same row.
  s.state.update()
      .allow_race_conditions()
      .split(s.each.y, block, entry, kRowsInBlock, TailStrategy::GuardWithIf)
      .split(s.each.x, turn, lane, kLanes, TailStrategy::GuardWithIf)
      .reorder(turn, lane, entry, block)
      .gpu_blocks(block)
      .gpu_threads(lane, entry)
      .never_partition_all();
  s.next.compute_at(s.state, turn).store_in(MemoryType::Register);
}

void schedule_cuda(RowSquares& s) {
  const RVar block("block"), entry("each_entry");
  s.squares.update()
      .allow_race_conditions()
      .gpu_tile(s.each_entry.x, block, entry, RowReduction::kRowsInBlock, TailStrategy::GuardWithIf)
      .never_partition_all();
  schedule_cuda(s.sum, LoopLevel(s.squares, block));
}

void schedule_cuda_verdict(Least& s, const Func& verdict) {
  s.of_block.compute_at(verdict, reduce_in_blocks(s, verdict, verdict));
}

}  // namespace sylvite::generators
