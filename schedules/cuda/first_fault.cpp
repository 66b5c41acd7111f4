#include "schedules/cuda/first_fault.h"

namespace sylvite::generators {

using namespace Halide;

Var reduce_in_blocks(Least& s, Stage stage, const Func& owner) {
  const Var thread("thread");
  stage.gpu_tile(s.block, s.block, thread, 1, TailStrategy::RoundUp).never_partition_all();
  s.of_thread.compute_at(owner, s.block).gpu_threads(s.x, s.y);
  s.of_row.compute_at(owner, s.block).gpu_threads(s.x);
  return thread;
}

void schedule_cuda(FaultReport& s) {
  const Var thread = reduce_in_blocks(s.least, s.record.update(), s.record);
  s.least.of_block.compute_at(s.record, thread);
  s.writes.compute_at(s.record, thread);
}

}  // namespace sylvite::generators
