// A thread holds 128 bits of one bag's row, and its neighbours hold the rest, so each table row is
// read by one coalesced load. A group's rows are all requested before any is added.
#include "generators/bag/embedding_bag.h"

#include "protocol/faults.h"
#include "protocol/table_description.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/cuda/cheap_indices.h"
#include "schedules/passes/cuda/wide_access.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(EmbeddingBag& s, Consumer out, const CudaBagSchedule& schedule,
                   Pipeline pipeline) {
  // Threads share nothing, and small blocks spread a call of a few thousand bags over the whole
  // GPU.
  constexpr int kThreads = protocol::kRelayThreads;
  const int lanes = schedule.lanes;
  const VarOrRVar lane = out.loops[0], vector = out.loops[1], bag = out.loops[2],
                  table = out.loops[3];
  const VarOrRVar both = part_of(bag, "both"), block = part_of(bag, "block"),
                  thread = part_of(bag, "thread");
  const auto all_at_once = [&](Stage stage, const VarOrRVar& column) {
    return schedule.columns_are_apart ? stage.unroll(column) : stage.vectorize(column);
  };
  all_at_once(out.stage.reorder(out.loops), lane);
  out.stage.fuse(vector, bag, both)
      .split(both, block, thread, kThreads, TailStrategy::GuardWithIf)
      .gpu_blocks(block, table)
      .gpu_threads(thread)
      .never_partition_all();
  if (schedule.usual_case.defined()) out.stage.specialize(schedule.usual_case);

  for (Func fact : schedule.facts) {
    fact.compute_at(out.at(thread)).store_in(MemoryType::Register).bound_extent(fact.args()[0], 1);
  }
  s.pool.compute_at(out.at(thread))
      .store_in(MemoryType::Register)
      .align_bounds(s.column, lanes)
      .bound_extent(s.column, lanes)
      .bound_extent(s.bag, 1)
      .vectorize(s.column);
  for (int update = 0; update < s.pool.num_update_definitions(); ++update) {
    s.pool.update(update)
        .reorder(s.column, s.pool.rvars(update).front())
        .vectorize(s.column)
        .never_partition_all();
  }
  s.named.compute_at(s.pool, s.each_group.x).store_in(MemoryType::Register).vectorize(s.member);
  s.gathered.compute_at(s.pool, s.each_group.x).store_in(MemoryType::Register).unroll(s.member);
  all_at_once(s.gathered, s.column);

  trim_to_condition(pipeline, s.each_group.x.name());
  use_cheap_indices(pipeline);
  if (schedule.reads_pages) keep_pages_wide(pipeline, protocol::kPageBits);
  if (schedule.has_wide_accesses) use_128_bit_accesses(pipeline);
}

}  // namespace sylvite::generators
