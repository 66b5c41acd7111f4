// Holds a stretch of the output row in registers for a whole bag, and prefetches the rows of later
// entries across the ends of bags.
//
// Threads here share out the columns of very wide rows. Bags are shared out by the runtime, which
// alone knows how many entries each holds.
#include "generators/bag/embedding_bag.h"

#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(EmbeddingBag& s, const OutputImageParam& table, const OutputImageParam& indices,
                  const EmbeddingBagSchedule& schedule, Pipeline pipeline) {
  constexpr int kStretchesPerTask = 32;
  const Var stretch("stretch"), lane("lane"), task("task");
  const Expr width = s.pooled.output_buffer().dim(0).extent();

  const auto in_stretches = [&](Stage stage, int columns) {
    // The last stretch moves inwards and repeats some columns, which is far cheaper than masks.
    return stage.split(s.column, stretch, lane, columns, TailStrategy::ShiftInwards)
        .vectorize(lane);
  };

  Stage dense = s.pooled.specialize(table.dim(0).stride() == 1 && width > 1);
  const int widest = schedule.tile.columns();
  in_stretches(dense.specialize(width > widest * kStretchesPerTask), widest)
      .split(stretch, task, stretch, kStretchesPerTask, TailStrategy::GuardWithIf)
      .reorder(stretch, s.bag, task)
      .parallel(task);
  for (int columns = widest; columns > 2; columns /= 2) {
    in_stretches(dense.specialize(width >= columns), columns);
  }
  in_stretches(dense, 2);
  s.pooled.rename(s.column, stretch);

  s.pool.compute_at(s.pooled, stretch).store_in(MemoryType::Register).vectorize(s.column);
  for (int update = 0; update < s.pool.num_update_definitions(); ++update) {
    Stage stage = s.pool.update(update);
    stage.reorder(s.column, s.pool.rvars(update).front()).vectorize(s.column);
  }

  prefetch_gathered_rows(pipeline, table, indices, schedule.prefetch_distance);
}

}  // namespace sylvite::generators
