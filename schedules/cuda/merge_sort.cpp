#include "generators/bag/merge_sort.h"

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Leaves the first loop of `func` running over threads.
Var take_keys_in_threads(Func& func, TailStrategy tail) {
  const Var k = func.args().front(), own("own");
  func.split(k, k, own, kKeysInThread, tail).unroll(own).never_partition_all();
  return k;
}

void walk_in_registers(Merge& s, const VarOrRVar& thread) {
  const LoopLevel level(s.merged, thread);
  s.skipped.compute_at(level).store_in(MemoryType::Register);
  s.walk.compute_at(level).store_in(MemoryType::Register);
  s.walk.bound(s.walk.args()[0], 0, kKeysInThread).bound_extent(s.walk.args()[1], 1);
  s.walk.update().unroll(s.walk.rvars().front());
}

}  // namespace

void schedule_cuda(Merge& s) {
  const Var k = take_keys_in_threads(s.merged, TailStrategy::GuardWithIf);
  walk_in_registers(s, one_thread_each(s.merged, {k}));
}

void schedule_cuda_tiles(Func of_threads, std::vector<Merge>& merges, Func runs, int tile_keys) {
  const Var k = runs.args().front(), tile("tile");
  runs.split(k, tile, k, tile_keys, TailStrategy::GuardWithIf).gpu_blocks(tile);
  share_among_threads(runs, {k}, tile_keys / kKeysInThread);
  const auto in_shared_memory = [&](Func& keys) {
    keys.compute_at(runs, tile).store_in(MemoryType::GPUShared);
    keys.bound(keys.args()[0], 0, tile_keys).bound_extent(keys.args()[1], 1);
    const Var thread = take_keys_in_threads(keys, TailStrategy::RoundUp);
    keys.gpu_threads(thread);
    return thread;
  };
  in_shared_memory(of_threads);
  for (Merge& merge : merges) walk_in_registers(merge, in_shared_memory(merge.merged));
}

}  // namespace sylvite::generators
