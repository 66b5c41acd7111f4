// Vectors run across independent scans, so nothing moves between lanes. Each task takes a strip of
// lanes through all the steps, with the strip's running sums in the first-level cache.
#include "generators/logcumsumexp.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(Logcumsumexp& s, const Expr& exclusive, const Tile& tile,
                  const Expr& task_tiles) {
  const Var group("group"), strip("strip"), task("task");

  // The runtime pads, so that there are no partial vectors.
  OutputImageParam output = s.scan.output_buffers().front();
  output.dim(0).set_extent(output.dim(0).extent() / tile.columns() * tile.columns());

  Stage update = s.scan.update();
  update.split(s.lane, group, s.lane, tile.columns(), TailStrategy::RoundUp)
      .split(group, strip, group, task_tiles, TailStrategy::GuardWithIf)
      .reorder(s.lane, group, s.each_step, strip, s.slab)
      .vectorize(s.lane)
      .fuse(strip, s.slab, task)
      .parallel(task);
  if (exclusive.defined()) update.specialize(exclusive);
}

}  // namespace sylvite::generators
