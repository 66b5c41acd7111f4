// Vectors run across independent scans, so nothing moves between lanes. Each task takes a strip of
// lanes through all the steps, with the strip's running sums in the first-level cache.
#include "generators/logcumsumexp.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(Logcumsumexp& s, const Expr& exclusive, const Tile& tile,
                  const Expr& task_tiles) {
  const Var tile_of_lanes("tile_of_lanes"), strip("strip"), task("task");
  const RVar tile_of_steps("tile_of_steps"), step("step_in_tile");

  // The runtime pads, so that there are no partial vectors.
  OutputImageParam output = s.scan.output_buffers().front();
  output.dim(0).set_extent(output.dim(0).extent() / tile.columns() * tile.columns());

  Stage update = s.scan.update();
  update.split(s.lane, tile_of_lanes, s.lane, tile.columns(), TailStrategy::RoundUp)
      .split(tile_of_lanes, strip, tile_of_lanes, task_tiles, TailStrategy::GuardWithIf)
      .split(s.each_step, tile_of_steps, step, tile.rows, TailStrategy::GuardWithIf)
      .reorder(s.lane, step, tile_of_lanes, tile_of_steps, strip, s.slab)
      .vectorize(s.lane)
      .fuse(strip, s.slab, task)
      .parallel(task)
      .never_partition_all();
  if (exclusive.defined()) update.specialize(exclusive);

  // One chain from exp through to log is longer than a processor can look ahead.
  if (!s.terms.defined()) return;
  s.terms.compute_at(s.scan, tile_of_lanes)
      .bound_storage(s.step, tile.rows)
      .store_in(MemoryType::Stack)
      .vectorize(s.lane);
}

}  // namespace sylvite::generators
