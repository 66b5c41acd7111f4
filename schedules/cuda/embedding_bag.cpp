// A thread holds 128 bits of one bag's row, and its neighbours hold the rest, so each table row is
// read by one coalesced load. A group's rows are all requested before any is added.
#include "generators/bag/embedding_bag.h"

#include "generators/common/elementwise.h"
#include "protocol/table_description.h"
#include "schedules/passes/branches.h"
#include "schedules/passes/cheap_indices.h"
#include "schedules/passes/wide_access.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(EmbeddingBag& s, const std::vector<Func>& facts, Func output, int lanes,
                   const RDom& threads, const Expr& usual_case, Pipeline pipeline) {
  const RVar both("both"), block("block"), thread("thread");
  output.update()
      .allow_race_conditions()
      .reorder(output.args()[0], threads.x, threads.y, threads.z)
      .vectorize(output.args()[0])
      .fuse(threads.x, threads.y, both)
      .split(both, block, thread, kBlockThreads, TailStrategy::GuardWithIf)
      .gpu_blocks(block, threads.z)
      .gpu_threads(thread)
      .never_partition_all();
  // For short bags, finding the table and the piece would be most of the work.
  if (lanes > 1) output.update().specialize(usual_case);

  for (Func fact : facts) {
    fact.compute_at(output, thread).store_in(MemoryType::Register).bound_extent(fact.args()[0], 1);
  }
  s.pool.compute_at(output, thread)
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
  s.gathered.compute_at(s.pool, s.each_group.x)
      .store_in(MemoryType::Register)
      .vectorize(s.column)
      .unroll(s.member);

  trim_to_condition(pipeline, s.each_group.x.name());
  use_cheap_indices(pipeline);
  keep_pages_wide(pipeline, protocol::kPageBits);
  use_128_bit_accesses(pipeline);
}

}  // namespace sylvite::generators
