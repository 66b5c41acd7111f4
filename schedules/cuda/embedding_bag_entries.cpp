#include "generators/embedding_bag_entries.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Gives `stage` a block for each stretch, and returns the Var of its one thread.
Var reduce_in_blocks(Least& s, Stage stage, const Func& owner) {
  const Var thread("thread");
  stage.gpu_tile(s.stretch, s.stretch, thread, 1, TailStrategy::RoundUp).never_partition_all();
  s.of_thread.compute_at(owner, s.stretch).gpu_threads(s.x, s.y);
  s.of_row.compute_at(owner, s.stretch).gpu_threads(s.x);
  return thread;
}

void share_out(Stage stage, const Var& position) {
  const Var x("thread_x"), y("thread_y");
  stage.split(position, position, x, Least::kSide * Least::kSide, TailStrategy::RoundUp)
      .split(x, y, x, Least::kSide)
      .reorder(position, x, y)
      .unroll(position)
      .gpu_threads(x, y);
}

}  // namespace

void schedule_cuda(Least& s, Func checked, Func prepared, Func earliest) {
  reduce_in_blocks(s, earliest, prepared);
  s.of_stretch.compute_at(prepared, s.stretch).gpu_threads(s.stretch);
  prepared.split(s.stretch, s.stretch, Var("one"), 1, TailStrategy::RoundUp)
      .gpu_blocks(s.stretch)
      .never_partition_all();
  share_out(prepared, prepared.args()[0]);
  earliest.compute_with(prepared, s.stretch);
  share_out(checked.compute_at(prepared, s.stretch), checked.args()[0]);
}

void schedule_cuda(Least& s, Func writes, Func record) {
  const Var thread = reduce_in_blocks(s, record.update(), record);
  s.of_stretch.compute_at(record, thread);
  writes.compute_at(record, thread);
}

}  // namespace sylvite::generators
