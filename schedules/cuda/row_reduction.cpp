#include "generators/common/row_reduction.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(RowReduction& s, const LoopLevel& block) {
  const Var row = s.total.args().front();
  const auto in_shared_memory = [&](Func func) {
    return func.compute_at(block)
        .store_in(MemoryType::GPUShared)
        .bound_extent(row, RowReduction::kRowsInBlock);
  };
  Func partials = in_shared_memory(s.partial.in());
  partials.bound_storage(s.lane, RowReduction::kLanes + 1).gpu_threads(s.lane, row);
  s.partial.compute_at(partials, s.lane).store_in(MemoryType::Register);
  in_shared_memory(s.total).gpu_threads(row);
}

void schedule_cuda(RowReduction& s, Func result) {
  const Var block("block"), thread("thread");
  result
      .gpu_tile(result.args().front(), block, thread, RowReduction::kRowsInBlock,
                TailStrategy::GuardWithIf)
      .never_partition_all();
  schedule_cuda(s, LoopLevel(result, block));
}

}  // namespace sylvite::generators
