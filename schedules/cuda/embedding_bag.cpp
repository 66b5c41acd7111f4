// A thread holds 128 bits of one bag's row, and its neighbours hold the rest, so each table row is
// read by one coalesced load. A group's rows are all requested before any is added.
#include "generators/embedding_bag.h"

#include "schedules/cuda/elementwise.h"
#include "schedules/cuda/wide_access.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cuda(EmbeddingBag& s, const OutputImageParam& table, const Expr& aligned,
                   Pipeline pipeline) {
  const Var lane("lane");
  Stage vectors = s.pooled.specialize(
      aligned && table.dim(0).stride() == 1 && s.pooled.output_buffer().dim(0).stride() == 1 &&
      s.pooled.output_buffer().dim(0).extent() >= 16 / table.type().bytes());
  vectors.split(s.column, s.column, lane, 16 / table.type().bytes(), TailStrategy::ShiftInwards)
      .vectorize(lane);
  one_thread_each(vectors, {s.column, s.bag});
  const Var thread = one_thread_each(s.pooled, {s.column, s.bag});

  s.pool.compute_at(s.pooled, thread)
      .store_in(MemoryType::Register)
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

  use_128_bit_accesses(pipeline);
}

}  // namespace sylvite::generators
