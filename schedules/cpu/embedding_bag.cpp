// Holds a tile of the output row in registers for a whole bag, and prefetches the rows of later
// entries across the ends of bags.
//
// Threads here share out the columns of very wide rows. Bags are shared out by the runtime, which
// alone knows how many entries each holds.
#include "generators/bag/embedding_bag.h"

#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(EmbeddingBag& s, Consumer out, const OutputImageParam& table,
                  const OutputImageParam& indices, const EmbeddingBagSchedule& schedule,
                  Pipeline pipeline) {
  constexpr int kTilesPerTask = 32;
  const VarOrRVar column = out.loops[0], bag = out.loops[1];
  const Var tile("tile"), lane("lane"), task("task");
  const Expr width = out.func.output_buffers().front().dim(0).extent();

  // The last tile moves inwards and repeats some columns, which is far cheaper than masks. In
  // place, those columns must keep what the tile before has left in them.
  const TailStrategy tail =
      out.in_place ? TailStrategy::ShiftInwardsAndBlend : TailStrategy::ShiftInwards;
  const auto in_tiles = [&](Stage stage, int columns) {
    return stage.split(column, tile, lane, columns, tail).vectorize(lane);
  };

  Stage dense = out.stage.reorder(column, bag).specialize(table.dim(0).stride() == 1 && width > 1);
  const int widest = schedule.tile.columns();
  if (!out.in_place) {  // Or else two threads could blend the same columns.
    in_tiles(dense.specialize(width > widest * kTilesPerTask), widest)
        .split(tile, task, tile, kTilesPerTask, TailStrategy::GuardWithIf)
        .reorder(tile, bag, task)
        .parallel(task);
  }
  for (int columns = widest; columns > 2; columns /= 2) {
    in_tiles(dense.specialize(width >= columns), columns);
  }
  in_tiles(dense, 2);
  out.stage.rename(column, tile);

  s.pool.compute_at(out.at(tile)).store_in(MemoryType::Register).vectorize(s.column);
  for (int update = 0; update < s.pool.num_update_definitions(); ++update) {
    Stage stage = s.pool.update(update);
    stage.reorder(s.column, s.pool.rvars(update).front()).vectorize(s.column);
  }

  prefetch_gathered_rows(pipeline, table, indices, schedule.prefetch_distance);
}

}  // namespace sylvite::generators
