// Two ways through a bag on the CPU. Bags are shared out by the runtime, which alone knows how many
// entries each holds.
#include "generators/bag/embedding_bag.h"

#include "generators/bag/column_cover.h"
#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

constexpr TailStrategy kGuard = TailStrategy::GuardWithIf;

}  // namespace

void schedule_cpu(EmbeddingBag& s, Consumer out, const Tile& tile) {
  const VarOrRVar column = out.loops[0], bag = out.loops[1];
  const VarOrRVar each_tile = part_of(column, "tile"), in_tile = part_of(column, "in_tile");
  out.stage.reorder(column, bag)
      .split(column, each_tile, in_tile, tile.columns(), kGuard)
      .vectorize(in_tile, tile.lanes, kGuard)
      .unroll(in_tile)
      .never_partition_all();

  s.pool.compute_at(out.at(each_tile))
      .store_in(MemoryType::Register)
      .bound_extent(s.column, tile.columns())
      .vectorize(s.column, tile.lanes)
      .unroll(s.column);
  // Halide hands a stage's storage on to any later one that fits it. LLVM would then keep two
  // narrow vectors in one wide register, and shuffle them at every step. So no wider tile may fit.
  s.pool.bound_storage(s.column, tile.columns() + 2 * tile.lanes);
  for (int update = 0; update < s.pool.num_update_definitions(); ++update) {
    Stage stage = s.pool.update(update);
    stage.reorder(s.column, s.pool.rvars(update).front())
        .vectorize(s.column, tile.lanes)
        .unroll(s.column);
  }
}

// Memory delivers a few long rows much faster than many short pieces of them.
void schedule_cpu_streaming(EmbeddingBag& s, Consumer out, int lanes) {
  const VarOrRVar column = out.loops[0], bag = out.loops[1];
  const VarOrRVar task = part_of(column, "task"), in_task = part_of(column, "in_task");
  out.stage.split(column, task, in_task, kStreamedColumns, kGuard)
      .reorder(in_task, bag, task)
      .vectorize(in_task, lanes, kGuard)
      .parallel(task)
      .never_partition_all();

  s.pool.compute_at(out.at(bag))
      .store_in(MemoryType::Stack)
      .bound_storage(s.column, kStreamedColumns)
      .align_bounds(s.column, lanes)
      .vectorize(s.column, lanes, TailStrategy::RoundUp);
  for (int update = 0; update < s.pool.num_update_definitions(); ++update) {
    Stage stage = s.pool.update(update);
    stage.reorder(s.column, s.pool.rvars(update).front())
        .vectorize(s.column, lanes, TailStrategy::RoundUp);
  }
}

void prefetch_ahead(const EmbeddingBag& s, const OutputImageParam& table,
                    const OutputImageParam& indices, int distance, Pipeline pipeline) {
  prefetch_gathered_rows(pipeline, {s.each_group.x.name(), table, indices, distance});
}

}  // namespace sylvite::generators
