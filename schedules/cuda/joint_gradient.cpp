#include "generators/bag/joint_gradient.h"

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda_searches(Func func, const std::vector<Func>& searches) {
  const LoopLevel thread(func, one_thread_each(func, func.args()));
  for (Func search : searches) search.compute_at(thread).store_in(MemoryType::Register);
}

void schedule_cuda_scatter(Func scattered, const RDom& each) {
  const RVar block("block"), thread("thread");
  scattered.update()
      .allow_race_conditions()
      .gpu_tile(each.x, block, thread, kBlockThreads, TailStrategy::GuardWithIf)
      .gpu_blocks(each.y)
      .never_partition_all();
}

}  // namespace sylvite::generators
