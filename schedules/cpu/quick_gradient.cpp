// A few rows go through both sums together, which is enough for their serial parts to overlap.
#include "generators/scan/quick_gradient.h"

#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(QuickGradient& s, const OutputImageParam& x, const OutputImageParam& g,
                  const Expr& ahead, Pipeline pipeline) {
  constexpr int kRowsTogether = 4;
  const Var step = s.dx.args()[0], lane = s.dx.args()[1];
  const Var rows("rows");
  s.dx.split(lane, rows, lane, kRowsTogether, TailStrategy::GuardWithIf)
      .vectorize(step, GroupedSum::kLargestSize, TailStrategy::ShiftInwards)
      .never_partition_all()
      .specialize(s.dx_is_backwards);

  const LoopLevel together(s.dx, rows);
  schedule_cpu_padded(s.terms, together, s.steps, s.x_is_backwards);
  schedule_cpu_rows(s.forwards, together);
  schedule_cpu_in_groups(s.forwards, s.forwards.running, LoopLevel(s.shares, lane));
  schedule_cpu_padded(s.shares, LoopLevel(s.backwards.within(), s.backwards.lane), s.steps,
                      s.g_is_backwards);
  schedule_cpu_rows(s.backwards, together);
  schedule_cpu_in_groups(s.backwards, s.backwards.running, LoopLevel(s.dx, lane));

  for (const OutputImageParam& buffer : {x, g, s.dx.output_buffer()}) {
    prefetch_streams(pipeline, buffer, cast<int64_t>(buffer.dim(1).stride()) * ahead);
  }
}

}  // namespace sylvite::generators
