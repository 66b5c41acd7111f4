// Ways to lay a stage's loops over CUDA's threads, which the CUDA schedules share. A loop is a Var,
// or a consumer's VarOrRVar.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/consumer.h"
#include "generators/common/elementwise.h"

namespace sylvite::generators {

// Makes one loop of several, innermost first. The result keeps the name of the last.
template <class Loop = Halide::Var>
Loop fuse_all(Halide::Stage& stage, const std::vector<Loop>& loops) {
  stage.reorder(std::vector<Halide::VarOrRVar>(loops.begin(), loops.end()));
  for (std::size_t d = 1; d < loops.size(); ++d) stage.fuse(loops[d - 1], loops[d], loops[d]);
  return loops.back();
}

// One thread for each point of `loops`. They all go into the grid's x, the only dimension that may
// pass 65535, so their product must fit int32. Returns the loop over a block's threads.
template <class Loop = Halide::Var>
Halide::VarOrRVar one_thread_each(Halide::Stage stage, const std::vector<Loop>& loops) {
  const Loop all = fuse_all(stage, loops);
  Halide::VarOrRVar thread = part_of(all, "thread");
  stage
      .gpu_tile(all, part_of(all, "block"), thread, kBlockThreads,
                Halide::TailStrategy::GuardWithIf)
      .never_partition_all();
  return thread;
}

// Spreads `loops` over the threads of a block, each of which takes several points in turn.
template <class Loop = Halide::Var>
void share_among_threads(Halide::Stage stage, const std::vector<Loop>& loops,
                         int threads = kBlockThreads) {
  const Loop all = fuse_all(stage, loops);
  const Halide::VarOrRVar turn = part_of(all, "turn"), thread = part_of(all, "thread");
  stage.split(all, turn, thread, threads, Halide::TailStrategy::GuardWithIf)
      .reorder(turn, thread)
      .unroll(turn)
      .gpu_threads(thread)
      .never_partition_all();
}

}  // namespace sylvite::generators
