#include "generators/bag/entry_order.h"

#include "generators/common/elementwise.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda_scatter(Func scattered, const RDom& each) {
  const RVar block("block"), thread("thread");
  // Keys are distinct, so no two threads find the same place.
  scattered.update()
      .allow_race_conditions()
      .gpu_tile(each.x, block, thread, kBlockThreads, TailStrategy::GuardWithIf)
      .never_partition_all();
}

}  // namespace sylvite::generators
