// A block is small enough to stay in the cache from its survey to its values. The exponentials and
// the logarithms each get a loop of their own, since a processor cannot look ahead through both.
// They are bound by arithmetic, so they also prefetch what the next block will need.
#include "generators/scan/quick_scan.h"

#include "protocol/quick_scan.h"
#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kFewestQuickLanes, protocol::kFewestQuickSteps;

void schedule_cpu_rows(Extremes& s, const LoopLevel& consumer) {
  s.whole.in()
      .compute_at(consumer)
      .store_in(MemoryType::Stack)
      .bound_storage(s.lane, kFewestQuickLanes);
  s.whole.compute_at(s.whole.in(), s.lane);
  // `atomic` only lets Halide reduce across a vector: no other thread touches these.
  s.whole.update().atomic(true).vectorize(s.each_member);
  s.partial.compute_at(s.whole.in(), s.lane).store_in(MemoryType::Register).vectorize(s.member);
  s.partial.update()
      .reorder(s.member, s.each_group)
      .vectorize(s.member)
      .unroll(s.each_group, 2, TailStrategy::GuardWithIf);
}

// A few whole rows of the block at a time. Rows may be so far apart that more would evict each
// other.
void schedule_cpu_columns(Extremes& s) {
  constexpr int kStepsTogether = 4;
  const RVar band("band"), step("step");
  const Var tile("tile");
  s.partial.compute_root().vectorize(s.lane, kFewestQuickLanes, TailStrategy::ShiftInwards);
  s.partial.update()
      .split(s.each_group, band, step, kStepsTogether, TailStrategy::GuardWithIf)
      .split(s.lane, tile, s.lane, kFewestQuickLanes, TailStrategy::ShiftInwardsAndBlend)
      .reorder(s.lane, step, tile, band)
      .vectorize(s.lane)
      .unroll(step);
}

LoopLevel schedule_cpu_fields(Func fields, int count, int width, bool fills_a_tile) {
  const Var lane = fields.args()[0], field = fields.args()[1];
  const Var tile("tile");
  fields.output_buffer().dim(1).set_extent(count);
  fields
      .split(lane, tile, lane, width,
             fills_a_tile ? TailStrategy::ShiftInwards : TailStrategy::GuardWithIf)
      .reorder(lane, field, tile)
      .bound(field, 0, count)
      .unroll(field)
      .vectorize(lane);
  if (fills_a_tile) fields.never_partition_all();
  return {fields, tile};
}

void schedule_cpu_rows(QuickScan& s, const OutputImageParam& input,
                       const QuickScanSchedule& schedule, Pipeline pipeline) {
  schedule_cpu_rows(s.sum, LoopLevel::root(), s.lanes);
  schedule_cpu_in_groups(s.sum, s.arguments, LoopLevel(s.values, s.sum.lane));
  schedule_cpu_padded(s.terms, LoopLevel(s.sum.within(), s.sum.lane), s.steps, s.reads_backwards);
  Stage values = s.values.vectorize(s.sum.step, kFewestQuickSteps, TailStrategy::ShiftInwards)
                     .specialize(s.gives_values);
  values.specialize(s.is_masked).specialize(s.writes_backwards);
  values.specialize(s.writes_backwards);
  s.values.update().specialize(s.gives_values);
  prefetch_streams(pipeline, input, schedule.ahead);
  if (schedule.prefetches_values)
    prefetch_streams(pipeline, s.values.output_buffer(), schedule.ahead);
}

void schedule_cpu_columns(QuickScan& s, const OutputImageParam& input,
                          const QuickScanSchedule& schedule, Pipeline pipeline) {
  const Var tile("tile"), member("member");
  schedule_cpu_columns(s.sum, s.terms, s.lanes, 2 * kFewestQuickLanes, kFewestQuickLanes);
  s.arguments.compute_at(s.values, tile)
      .store_in(MemoryType::Stack)
      .reorder_storage(s.sum.lane, s.sum.step)
      .reorder(s.sum.lane, s.sum.step)
      .align_bounds(s.sum.step, s.sum.size)
      .bound_extent(s.sum.step, s.sum.size)
      .unroll(s.sum.step)
      .vectorize(s.sum.lane);
  const auto in_tiles = [&](Stage stage, int columns) {
    stage.split(s.sum.lane, tile, s.sum.lane, columns, TailStrategy::ShiftInwards)
        .split(s.sum.step, s.sum.step, member, s.sum.size, TailStrategy::GuardWithIf)
        .reorder(s.sum.lane, member, tile, s.sum.step)
        .vectorize(s.sum.lane)
        .never_partition(tile);
  };
  Stage values = s.values.specialize(s.gives_values);
  for (Stage stage : {values.specialize(s.is_masked), values}) {
    in_tiles(stage.specialize(s.lanes >= 2 * kFewestQuickLanes), 2 * kFewestQuickLanes);
    in_tiles(stage, kFewestQuickLanes);
  }
  in_tiles(s.values, kFewestQuickLanes);
  s.values.update()
      .specialize(s.gives_values)
      .vectorize(s.sum.lane, kFewestQuickLanes, TailStrategy::GuardWithIf);
  prefetch_streams(pipeline, input, schedule.ahead);
  if (schedule.prefetches_values)
    prefetch_streams(pipeline, s.values.output_buffer(), schedule.ahead);
}

}  // namespace sylvite::generators
