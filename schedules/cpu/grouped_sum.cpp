// A group's whole tree stays in registers. The serial sum takes all the lanes at each group, so
// that their chains of additions overlap.
#include "generators/scan/grouped_sum.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

Stage over_groups(GroupedSum& s) { return s.before.update(1).reorder(s.lane, s.each_group); }

}  // namespace

void schedule_cpu_padded(Func terms, const LoopLevel& at, const Expr& steps,
                         const Expr& reads_backwards) {
  const Var step = terms.args().front();
  terms.compute_at(at)
      .hoist_storage_root()
      .bound(step, 0, steps)
      .align_storage(step, GroupedSum::kLargestSize)
      .vectorize(step, GroupedSum::kLargestSize, TailStrategy::ShiftInwards)
      .specialize(reads_backwards);
}

void schedule_cpu_rows(GroupedSum& s, const LoopLevel& kept, const Expr& lanes) {
  Func within = s.within();
  for (Func& level : s.levels) {
    level.bound(s.member, 0, s.size).vectorize(s.member);
    if (level.name() != within.name())
      level.compute_at(within, s.group).store_in(MemoryType::Register);
  }
  within.compute_at(kept).hoist_storage_root();
  s.before.compute_at(kept).hoist_storage_root().update(0).unscheduled();
  // The totals are gathered, which pays only for whole vectors.
  over_groups(s).never_partition_all();
  if (lanes.defined())
    over_groups(s).specialize(lanes % 8 == 0).vectorize(s.lane, 8, TailStrategy::RoundUp);
}

void schedule_cpu_in_groups(const GroupedSum& s, Func stage, const LoopLevel& each_lane) {
  stage.compute_at(each_lane)
      .hoist_storage_root()
      .bound(s.step, 0, s.groups * s.size)
      .vectorize(s.step, s.size, TailStrategy::RoundUp);
}

void schedule_cpu_columns(GroupedSum& s, Func terms, const Expr& lanes, int width, int fewest) {
  const Var tile("tile"), in_tile("in_tile");
  Func within = s.within();
  for (Func& level : s.levels) {
    level.bound(s.member, 0, s.size).reorder_storage(s.lane, s.member, s.group).unroll(s.member);
    if (level.name() == within.name()) continue;
    level.compute_at(within, tile).store_in(MemoryType::Register).vectorize(s.lane);
  }
  const auto in_tiles = [&](Stage stage, int columns) {
    stage.split(s.lane, tile, in_tile, columns, TailStrategy::ShiftInwards)
        .reorder(in_tile, s.member, tile, s.group)
        .vectorize(in_tile)
        .never_partition_all();
  };
  within.compute_root();
  terms.compute_at(within, tile)
      .store_in(MemoryType::Stack)
      .reorder_storage(s.lane, s.step)
      .reorder(s.lane, s.step)
      .bound_storage(s.step, s.size)
      .vectorize(s.lane);
  if (width > fewest) in_tiles(within.specialize(lanes >= width), width);
  in_tiles(within, std::min(width, fewest));

  s.before.compute_root().update(0).vectorize(s.lane, fewest, TailStrategy::GuardWithIf);
  over_groups(s).vectorize(s.lane, fewest, TailStrategy::GuardWithIf);
}

}  // namespace sylvite::generators
