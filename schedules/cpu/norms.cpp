// A call is a band of rows that fits the first-level cache, and each pass takes the whole band. So
// the rows' long chains of reductions, roots and divisions overlap.
#include "generators/rows/norms.h"

#include "protocol/norms.h"
#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kMostRowsInBand;

namespace {

constexpr const char* kPrefetchingRow = "prefetching_row";

void schedule_passes(RowNorm& s, int lanes, const Expr& has_residual = {}) {
  const Var row = s.factors.args().front();
  for (LaneReduction& each : s.reductions) schedule_cpu(each, kMostRowsInBand, has_residual);
  s.factors.compute_root().store_in(MemoryType::Stack).bound_storage(row, kMostRowsInBand);
  s.output.vectorize(s.column, lanes, TailStrategy::GuardWithIf).never_partition(row);
}

void prefetch(Pipeline& pipeline, const OutputImageParam& input, const std::vector<Expr>& lines) {
  prefetch_at_each_step(pipeline, kPrefetchingRow, input,
                        [=](const Expr& /*row*/, const Expr& /*step*/) { return lines; });
}

}  // namespace

// The pass that takes the exponentials has the most time to wait for memory in.
void schedule_cpu_softmax(RowNorm& s, const NormSchedule& schedule, Pipeline pipeline) {
  const Var row = s.factors.args().front();
  schedule_passes(s, schedule.lanes);
  s.middle.compute_root()
      .align_storage(s.column, schedule.lanes)
      .vectorize(s.column, schedule.lanes, TailStrategy::RoundUp)
      .never_partition(row)
      .rename(row, Var(kPrefetchingRow));
  prefetch(pipeline, schedule.input, {schedule.ahead, schedule.to_output});
}

// Subtracting the mean in both later passes costs less than storing the difference.
void schedule_cpu_layer_norm(RowNorm& s, const NormSchedule& schedule, Pipeline pipeline,
                             const Expr& has_residual, const Expr& is_affine) {
  schedule_passes(s, schedule.lanes, has_residual);
  s.output.rename(s.factors.args().front(), Var(kPrefetchingRow));
  s.output.specialize(has_residual).specialize(is_affine);
  s.output.specialize(is_affine);
  prefetch(pipeline, schedule.input, {schedule.ahead});
}

}  // namespace sylvite::generators
