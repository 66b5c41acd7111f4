// A row is measured and shrunk in one go, while it is in the cache.
#include "generators/rows/embedding_renorm.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(Renorm& s, const OutputImageParam& table) {
  constexpr int kKeysPerTask = 1024;
  const RVar task("task"), key("each_key"), vector("vector"), lane("lane");
  // Only one key of each row writes.
  Stage update = s.shrunk.update().allow_race_conditions();
  update.split(s.each.y, task, key, kKeysPerTask, TailStrategy::GuardWithIf)
      .parallel(task)
      .never_partition(task, key);
  update.specialize(table.dim(0).stride() == 1 && s.shrunk.output_buffer().dim(0).stride() == 1)
      .split(s.each.x, vector, lane, RowReduction::kLanes, TailStrategy::GuardWithIf)
      .vectorize(lane);

  const LoopLevel each_row(s.shrunk, key);
  s.factor.compute_at(each_row);
  schedule_cpu(s.largest, each_row);
  schedule_cpu(s.powers, each_row);
}

}  // namespace sylvite::generators
