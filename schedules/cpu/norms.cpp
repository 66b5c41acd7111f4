// A call is a band of rows that fits the first-level cache, and each pass takes the whole band. So
// the rows' long chains of reductions, roots and divisions overlap.
#include "generators/rows/norms.h"

#include "protocol/norms.h"
#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kMostRowsInBand;

void schedule_cpu(RowNorm& s, const NormSchedule& schedule, Pipeline pipeline) {
  const Var row = s.factors.args().front();
  for (LaneReduction& reduction : s.reductions) schedule_cpu(reduction, kMostRowsInBand);
  s.middle.compute_root()
      .align_storage(s.column, schedule.lanes)
      .vectorize(s.column, schedule.lanes, TailStrategy::RoundUp)
      .never_partition(row)
      .rename(row, Var("prefetching_row"));
  s.factors.compute_root().store_in(MemoryType::Stack).bound_storage(row, kMostRowsInBand);
  s.output.vectorize(s.column, schedule.lanes, TailStrategy::GuardWithIf).never_partition(row);
  if (schedule.has_residual.defined()) {
    s.reductions.front().total.specialize(schedule.has_residual);
    s.middle.specialize(schedule.has_residual);
  }
  // The middle pass has the most arithmetic, and so the most time to wait for memory in.
  prefetch_at_each_step(pipeline, "prefetching_row", schedule.input,
                        [=](const Expr& /*row*/) { return schedule.prefetched; });
}

}  // namespace sylvite::generators
