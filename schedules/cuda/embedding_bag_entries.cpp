#include "generators/embedding_bag_entries.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(Least& s, const Func& consumer, Stage stage) {
  const Var block("block"), thread("thread");
  stage.gpu_tile(s.stretch, block, thread, 1, TailStrategy::GuardWithIf).never_partition_all();
  s.of_thread.compute_at(consumer, block).gpu_threads(s.x, s.y);
  s.of_row.compute_at(consumer, block).gpu_threads(s.x);
  s.of_stretch.compute_at(consumer, thread);
}

}  // namespace sylvite::generators
