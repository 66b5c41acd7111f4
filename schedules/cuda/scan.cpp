// A block loads its tile into shared memory along whichever dimension is adjacent, so that loads
// and stores are coalesced for every dim, and then each thread scans one part of one lane.
#include "generators/scan/blocked_scan.h"
#include "schedules/cuda/elementwise.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/cuda/cheap_indices.h"
#include "schedules/passes/cuda/hoisting.h"
#include "schedules/passes/cuda/wide_access.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

class Scheduler {
 public:
  Scheduler(BlockedScan& stages, const Blocking& blocking) : s_(stages), b_(blocking) {}

  void tile_consumer(const Consumer& consumer) {
    const VarOrRVar &piece = consumer.loops.at(0), &step = consumer.loops.at(1),
                    &lane = consumer.loops.at(2), &slab = consumer.loops.at(3);
    const VarOrRVar lane_in_tile = part_of(lane, "lane_in_tile");
    const VarOrRVar step_in_tile = part_of(step, "step_in_tile");
    Stage stage = consumer.stage;
    const bool writes_tiles = s_.finished.defined();
    if (writes_tiles && b_.vector_steps > 1) {
      stage.vectorize(piece);
    } else {
      stage.unroll(piece);
    }
    stage.tile(lane, step, lane_in_tile, step_in_tile, b_.lanes,
               writes_tiles ? b_.tile_steps() / b_.vector_steps : 1, TailStrategy::GuardWithIf);
    if (writes_tiles && !b_.steps_adjacent) {
      const VarOrRVar step_in_part = part_of(step, "step_in_part");
      stage.split(step_in_tile, step_in_tile, step_in_part, b_.part_steps)
          .reorder(step_in_part, lane_in_tile)
          .unroll(step_in_part);
      thread_for_each(stage, {lane_in_tile, step_in_tile});
    } else {
      share_among_threads(stage, in_memory_order(step_in_tile, lane_in_tile), b_.threads());
    }
    const VarOrRVar walked = part_of(step, "walked");
    const bool walks = s_.walked_tiles.defined();
    if (walks) {
      stage.split(step, step, walked, s_.walked_tiles, TailStrategy::GuardWithIf)
          .reorder(walked, lane, step);
    }
    const VarOrRVar block = fuse_all(stage, in_memory_order(step, lane));
    stage.gpu_blocks(block, slab);
    block_ = consumer.at(block);
    tile_ = walks ? consumer.at(walked) : block_;
    if (walks) stage.never_partition_all();
  }

  void load_elements() {
    as_tile(s_.elements, b_.part_steps);
    if (b_.vector_steps > 1) {
      s_.elements.split(s_.step, s_.step, s_.piece, b_.vector_steps).vectorize(s_.piece);
    }
    share_among_threads(s_.elements, {s_.step, s_.part, s_.lane}, b_.threads());
  }

  void keep_terms() { thread_for_each_part(as_tile(s_.terms, b_.part_steps)); }

  void sum_upwards() {
    Func totals = s_.part_total.in();
    in_shared_memory(totals).bound(s_.part, 0, b_.parts);
    const Var thread = thread_for_each_part(totals);
    s_.part_total.compute_at(totals, thread).store_in(MemoryType::Register);
    if (s_.kept.defined() && !s_.finished.defined()) {
      in_registers(s_.first, totals, thread);
      in_registers(s_.quick_before, totals, thread);
    }

    in_shared_memory(s_.before_part).bound(s_.group, 0, b_.groups());
    thread_for_each(s_.before_part, {s_.group, s_.lane});
    thread_for_each(climb(s_.before_part), {s_.group, s_.lane});
    in_shared_memory(s_.before_group);
    // Each tile finds the sum of those before it where the last one left it.
    if (s_.walked_tiles.defined()) s_.before_group.hoist_storage(block_);
    thread_for_each(s_.before_group, {s_.lane});
    thread_for_each(climb(s_.before_group), {s_.lane});
  }

  void finish() {
    if (s_.kept.defined()) {
      Func kept = s_.kept.in();
      as_tile(kept, b_.part_steps + 3).unroll(s_.step);
      const Var thread = thread_for_each_part(kept);
      // Or else each would be loaded again after the stores to shared memory.
      if (b_.vector_steps == 1) {
        Func loaded = s_.elements.in({s_.kept, s_.quick_before, s_.first});
        in_registers(loaded, kept, thread).unroll(s_.step);
      }
      in_registers(s_.first, kept, thread);
      in_registers(s_.quick_before, kept, thread);
      in_registers(s_.kept, kept, thread).unroll(s_.step);
    }
    // Any store to shared memory would make a thread load what precedes its part again.
    Func tile = s_.finished.in();
    as_tile(tile, b_.part_steps + 1).unroll(s_.step);
    const Var thread = thread_for_each_part(tile);
    in_registers(s_.before_step, tile, thread);
    in_registers(s_.finished, tile, thread).unroll(s_.step);
  }

 private:
  [[nodiscard]] std::vector<VarOrRVar> in_memory_order(const VarOrRVar& along_steps,
                                                       const VarOrRVar& lane) const {
    if (b_.steps_adjacent) return {along_steps, lane};
    return {lane, along_steps};
  }

  // Beside the shortcut these few threads would hold up the block. Elsewhere small code is better.
  [[nodiscard]] Stage climb(Func& level) const {
    Stage update = level.update();
    return s_.kept.defined() ? update.unroll(level.rvars().front()) : update;
  }

  static VarOrRVar thread_for_each(Stage stage, const std::vector<VarOrRVar>& dimensions) {
    VarOrRVar thread = fuse_all(stage, dimensions);
    stage.gpu_threads(thread).never_partition_all();
    return thread;
  }

  Var thread_for_each_part(const Func& func) {
    return thread_for_each(func, in_memory_order(s_.part, s_.lane)).var;
  }

  static Func& in_registers(Func& func, const Func& consumer, const Var& thread) {
    if (func.has_update_definition()) func.update().unroll(func.rvars().front());
    return func.compute_at(consumer, thread).store_in(MemoryType::Register);
  }

  Func& in_shared_memory(Func& func) {
    return func.compute_at(tile_)
        .store_in(MemoryType::GPUShared)
        .bound_extent(s_.lane, b_.lanes)
        .bound_extent(s_.tile, 1);
  }

  Func& as_tile(Func& func, int steps) {
    in_shared_memory(func).bound(s_.step, 0, steps).bound(s_.part, 0, b_.parts);
    if (!b_.steps_adjacent) func.reorder_storage(s_.lane, s_.step, s_.part, s_.tile, s_.slab);
    // An odd stride between parts puts their threads in different banks.
    return func.bound_storage(s_.step, steps | 1);
  }

  BlockedScan& s_;
  const Blocking& b_;
  LoopLevel block_, tile_;
};

}  // namespace

void schedule_cuda(BlockedScan& stages, const Consumer& consumer, const Blocking& blocking,
                   Pipeline pipeline) {
  Scheduler scheduler(stages, blocking);
  scheduler.tile_consumer(consumer);
  // Along columns, threads that read their own parts are coalesced as they are.
  if (stages.elements.defined() && blocking.steps_adjacent) scheduler.load_elements();
  if (stages.terms.defined()) scheduler.keep_terms();
  if (stages.part_total.defined()) scheduler.sum_upwards();
  if (stages.finished.defined()) scheduler.finish();
  // The general sum of a part's steps runs only where the shortcut has failed.
  if (stages.kept.defined() && stages.finished.defined()) merge_repeated_branches(pipeline);
  if (stages.walked_tiles.defined()) keep_addresses_inside(pipeline, "walked");
  use_cheap_indices(pipeline);
  if (blocking.vector_steps > 1) use_128_bit_accesses(pipeline);
}

}  // namespace sylvite::generators
