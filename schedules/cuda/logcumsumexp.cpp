// A block loads its tile into shared memory along whichever dimension is adjacent, so that loads
// and stores are coalesced for every dim, and then each thread scans one part of one lane.
#include "generators/logcumsumexp_blocked.h"
#include "schedules/cuda/elementwise.h"
#include "schedules/cuda/wide_access.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(BlockedScan& s, const Blocking& b, Pipeline pipeline) {
  const auto in_memory_order = [&](std::vector<Var> along_steps, const Var& lane) {
    along_steps.insert(b.steps_adjacent ? along_steps.end() : along_steps.begin(), lane);
    return along_steps;
  };

  const Var lane_in_tile("lane_in_tile"), step_in_tile("step_in_tile");
  Stage result = s.result;
  OutputImageParam output = s.result.output_buffers().front();
  const bool in_vectors = b.vector_steps > 1;
  const Var in_vector("in_vector");
  if (in_vectors) {
    output.dim(1).set_extent(output.dim(1).extent() / b.vector_steps * b.vector_steps);
    result.split(s.step, s.step, in_vector, b.vector_steps, TailStrategy::RoundUp)
        .reorder(in_vector, s.lane)
        .vectorize(in_vector);
    use_128_bit_accesses(pipeline);
  }
  result.tile(s.lane, s.step, lane_in_tile, step_in_tile, b.lanes,
              s.finished.defined() ? b.tile_steps() / b.vector_steps : 1,
              TailStrategy::GuardWithIf);
  share_among_threads(result, in_memory_order({step_in_tile}, lane_in_tile));
  std::vector<Var> grid = in_memory_order({s.step}, s.lane);
  grid.push_back(s.slab);
  const Var block = fuse_all(result, grid);
  result.gpu_blocks(block);

  const auto in_shared_memory = [&](Func& func) -> Func& {
    return func.compute_at(s.result, block)
        .store_in(MemoryType::GPUShared)
        .bound_extent(s.lane, b.lanes)
        .bound_extent(s.tile, 1);
  };
  const auto thread_for_each = [&](Stage stage, const std::vector<Var>& dimensions) {
    const Var thread = fuse_all(stage, dimensions);
    stage.gpu_threads(thread).never_partition_all();
    return thread;
  };
  const auto as_tile = [&](Func& func) {
    in_shared_memory(func).bound(s.step, 0, b.part_steps).bound(s.part, 0, b.parts);
    // An odd stride between parts puts their threads in different banks.
    func.bound_storage(s.step, b.part_steps | 1);
    if (!b.steps_adjacent) func.reorder_storage(s.lane, s.step, s.part, s.tile, s.slab);
  };
  const std::vector<Var> parts = in_memory_order({s.part}, s.lane);

  if (s.elements.defined()) {
    as_tile(s.elements);
    if (in_vectors) {
      s.elements.split(s.step, s.step, in_vector, b.vector_steps).vectorize(in_vector);
    }
    share_among_threads(s.elements, in_memory_order({s.step, s.part}, s.lane));
  }

  if (s.part_total.defined()) {
    Func totals = s.part_total.in();
    in_shared_memory(totals).bound(s.part, 0, b.parts);
    s.part_total.compute_at(totals, thread_for_each(totals, parts)).store_in(MemoryType::Register);

    in_shared_memory(s.before_part).bound(s.group, 0, b.groups());
    thread_for_each(s.before_part, {s.group, s.lane});
    thread_for_each(s.before_part.update(), {s.group, s.lane});
    in_shared_memory(s.before_group);
    thread_for_each(s.before_group, {s.lane});
    thread_for_each(s.before_group.update(), {s.lane});
  }

  if (s.finished.defined()) {
    as_tile(s.finished);
    s.finished.unroll(s.step);
    s.before_step.compute_at(s.finished, thread_for_each(s.finished, parts))
        .store_in(MemoryType::Register);
    s.before_step.update().unroll(s.before_step.rvars().front());
  }
}

}  // namespace sylvite::generators
