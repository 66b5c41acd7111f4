// Neighbouring threads take neighbouring channels. A thread that touches the caller's tensors takes
// a whole chunk of steps, so it uses every sector that it loads whichever of the two is contiguous.
#include "generators/recurrence/selective_chunks.h"

#include <vector>

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// For a stage that a thread has one point of, or one for each step of a chunk.
Func& in_registers(const SelectiveChunks& s, Func& stage, const LoopLevel& level) {
  for (const Var& dimension : stage.args()) {
    if (!dimension.same_as(s.step)) stage.bound_extent(dimension, 1);
  }
  return stage.compute_at(level).store_in(MemoryType::Register);
}

// One thread for each point of `inner` and `outer`, in a grid whose other dimensions are the group
// and the sample. With more than two loops fused, Halide cannot tell that a thread has one point.
Var thread_for_each(const SelectiveChunks& s, Stage stage, const Var& inner, const Var& outer) {
  const Var block("block"), thread("thread");
  stage.fuse(inner, outer, block)
      .split(block, block, thread, kBlockThreads, TailStrategy::GuardWithIf)
      .gpu_blocks(block, s.group, s.sample)
      .gpu_threads(thread)
      .never_partition_all();
  return thread;
}

// One thread walks through all the chunks, and takes each one's total on the way.
void schedule_walk(const SelectiveChunks& s, Func walk, Func total) {
  const RVar each_chunk = walk.rvars().front();
  thread_for_each(s, walk.update(), s.channel, s.n);
  in_registers(s, total, LoopLevel(walk, each_chunk));
  total.update().unroll(total.rvars().front());
}

// One thread takes a chunk of `result`, with a sum for each of its steps.
void schedule_chunk(const SelectiveChunks& s, Func result, const Var& across, Func sums,
                    const SelectiveChunks::InChunk& running) {
  const Var in_chunk("in_chunk");
  result.split(s.time, s.time, in_chunk, s.chunk_steps, TailStrategy::GuardWithIf)
      .reorder(in_chunk, across, s.time)
      .unroll(in_chunk);
  const Var thread = thread_for_each(s, result, across, s.time);

  const RVar term = sums.rvars().front();
  in_registers(s, sums, LoopLevel(result, thread)).bound(s.step, 0, s.chunk_steps).unroll(s.step);
  sums.update().reorder(s.step, term).unroll(s.step).never_partition_all();
  for (Func each : running) {
    in_registers(s, each, LoopLevel(sums, term)).bound(s.step, 0, s.chunk_steps + 1);
    each.update(0).unscheduled();
    each.update(1).unroll(each.rvars(1).front());
  }
}

}  // namespace

void schedule_cuda(SelectiveChunks& s) {
  s.prepared.output_buffers().front().dim(1).set_extent(s.chunk_steps);
  s.prepared.reorder(s.step, s.channel);
  one_thread_each(s.prepared, {s.channel, s.chunk, s.group, s.sample});
  one_thread_each(s.b_and_c, {s.step, s.n, s.chunk, s.group, s.sample});
  schedule_walk(s, s.starts, s.start_total);
  if (s.result.defined()) {
    schedule_chunk(s, s.result, s.channel, s.over_n, s.for_over_n);
  }
  if (!s.ends.defined()) return;
  schedule_walk(s, s.ends, s.end_total);
  s.of_b_and_c.fuse(s.band, s.group, s.group);
  schedule_chunk(s, s.of_b_and_c, s.n, s.over_channels, s.for_over_channels);
}

}  // namespace sylvite::generators
