// Vectors run across independent scans, so no arithmetic moves between lanes. Each task takes a
// strip of lanes through all the steps, with the strip's running sums in the first-level cache.
#include "generators/scan/scan.h"

#include "schedules/passes/fission.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/transpose.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

struct Loops {
  RVar step{"step_in_tile"}, tile_of_steps{"tile_of_steps"};
  Var tile_of_lanes{"tile_of_lanes"}, strip{"strip"}, task{"task"};
};

Loops tile_scan(Logcumsumexp& s, const ScanSchedule& schedule, Pipeline& pipeline) {
  const Loops l;
  const Tile& tile = schedule.tile;
  OutputImageParam output = s.scan.output_buffers().front();
  output.dim(0).set_extent(output.dim(0).extent() / tile.columns() * tile.columns());

  s.scan.update()
      .split(s.lane, l.tile_of_lanes, s.lane, tile.columns(), TailStrategy::RoundUp)
      .split(l.tile_of_lanes, l.strip, l.tile_of_lanes, schedule.task_tiles,
             TailStrategy::GuardWithIf)
      .split(s.each_step, l.tile_of_steps, l.step, tile.rows, TailStrategy::GuardWithIf)
      .reorder(s.lane, l.step, l.tile_of_lanes, l.tile_of_steps, l.strip, s.slab)
      .vectorize(s.lane)
      .fuse(l.strip, s.slab, l.task)
      .parallel(l.task)
      .never_partition_all();
  if (s.exclusive.defined()) s.scan.update().specialize(s.exclusive);

  // One chain from exp through to log is longer than a processor can look ahead, so the terms, the
  // sums and the values each get a loop.
  if (s.terms.defined()) {
    s.terms.compute_at(s.scan, l.tile_of_lanes)
        .bound_storage(s.step, tile.rows)
        .store_in(MemoryType::Stack);
  }
  if (s.exclusive.defined()) {
    const std::vector<OutputImageParam> outputs = s.scan.output_buffers();
    const auto values = outputs.begin() + s.fields;
    split_off_results(pipeline, l.step.name(), tile.rows, {outputs.begin(), values},
                      {values, outputs.end()});
  }
  return l;
}

// A tile is a few short pieces of each of several rows, and its arithmetic could not hide the wait.
void prefetch_ahead(Logcumsumexp& s, const OutputImageParam& input, int steps, Pipeline& pipeline) {
  if (steps == 0) return;
  std::vector<OutputImageParam> streams = s.scan.output_buffers();
  streams.erase(streams.begin(), streams.begin() + s.fields);
  streams.push_back(input);
  for (const OutputImageParam& each : streams) {
    const Expr given = each.parameter().stride_constraint(1);
    prefetch_streams(pipeline, each,
                     cast<int64_t>(given.defined() ? given : each.dim(1).stride()) * steps);
  }
}

}  // namespace

void schedule_cpu_columns(Logcumsumexp& s, const OutputImageParam& input,
                          const ScanSchedule& schedule, Pipeline pipeline) {
  tile_scan(s, schedule, pipeline);
  if (s.terms.defined()) s.terms.vectorize(s.lane);
  prefetch_ahead(s, input, schedule.prefetch_distance, pipeline);
}

void schedule_cpu_rows(Logcumsumexp& s, const OutputImageParam& input, const ScanSchedule& schedule,
                       Pipeline pipeline) {
  const Loops l = tile_scan(s, schedule, pipeline);
  const int side = square_side(input.type(), schedule.tile.lanes);
  const Var x("x"), across("across");
  s.elements.compute_at(s.scan, l.tile_of_lanes)
      .bound_storage(s.step, schedule.tile.rows)
      .store_in(MemoryType::Stack)
      .tile(s.lane, s.step, x, across, side, side, TailStrategy::RoundUp)
      .reorder(s.step, s.lane)
      .vectorize(x);
  s.terms.vectorize(s.lane);
  transpose_loads(pipeline, {input}, across.name());
  if (s.exclusive.defined()) {
    transpose_stores(pipeline, s.scan.output_buffers().back(), l.step.name(), side);
  }
  prefetch_ahead(s, input, schedule.prefetch_distance, pipeline);
}

}  // namespace sylvite::generators
