#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

using namespace Halide;

Var fuse_all(Stage& stage, const std::vector<Var>& dimensions) {
  stage.reorder(std::vector<VarOrRVar>(dimensions.begin(), dimensions.end()));
  for (std::size_t d = 1; d < dimensions.size(); ++d) {
    stage.fuse(dimensions[d - 1], dimensions[d], dimensions[d]);
  }
  return dimensions.back();
}

Var one_thread_each(Stage stage, const std::vector<Var>& dimensions) {
  const Var block("block"), thread("thread");
  stage
      .gpu_tile(fuse_all(stage, dimensions), block, thread, kBlockThreads,
                TailStrategy::GuardWithIf)
      .never_partition_all();
  return thread;
}

void schedule_cuda_elementwise(Func func) { one_thread_each(func, func.args()); }

void share_among_threads(Stage stage, const std::vector<Var>& dimensions, int threads) {
  const Var turn("turn"), thread("thread");
  stage.split(fuse_all(stage, dimensions), turn, thread, threads, TailStrategy::GuardWithIf)
      .reorder(turn, thread)
      .unroll(turn)
      .gpu_threads(thread)
      .never_partition_all();
}

}  // namespace sylvite::generators
