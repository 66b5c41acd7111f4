// Vectors run across independent scans, so no arithmetic moves between lanes. Each task takes a
// strip of lanes through all the steps, with the strip's running sums in the first-level cache.
#include "generators/scan/scan.h"

#include <algorithm>
#include <vector>

#include "schedules/passes/fission.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/streams.h"
#include "schedules/passes/transpose.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

using Buffers = std::vector<OutputImageParam>;

struct Loops {
  RVar step{"step_in_tile"}, tile_of_steps{"tile_of_steps"};
  Var tile_of_lanes{"tile_of_lanes"}, strip{"strip"}, task{"task"};
};

Buffers sums_of(const Scan& s) {
  const Buffers outputs = s.output.output_buffers();
  return {outputs.begin(), outputs.begin() + s.fields};
}

// Those that have an element at each step.
Buffers results_of(const Scan& s) {
  const Buffers outputs = s.output.output_buffers();
  return {outputs.begin() + s.fields, outputs.end() - s.carried};
}

Buffers all_but_sums_of(const Scan& s) {
  const Buffers outputs = s.output.output_buffers();
  return {outputs.begin() + s.fields, outputs.end()};
}

Loops tile_scan(Scan& s, const ScanSchedule& schedule, Pipeline& pipeline) {
  const Loops l;
  const Tile& tile = schedule.tile;
  OutputImageParam output = sums_of(s).front();
  output.dim(0).set_extent(output.dim(0).extent() / tile.columns() * tile.columns());
  // The sums of sums are wanted at every step.
  if (s.elements.defined()) keep_one_sum_for_each_scan(s);

  const int last_update = s.output.num_update_definitions() - 1;
  const bool writes_initial_state = last_update > 0;
  if (writes_initial_state) s.output.update(0).vectorize(s.lane, tile.lanes, TailStrategy::RoundUp);
  Stage steps = s.output.update(last_update);
  steps.split(s.lane, l.tile_of_lanes, s.lane, tile.columns(), TailStrategy::RoundUp)
      .split(l.tile_of_lanes, l.strip, l.tile_of_lanes, schedule.task_tiles,
             TailStrategy::GuardWithIf)
      .split(s.each_step, l.tile_of_steps, l.step, tile.rows, TailStrategy::GuardWithIf)
      .reorder(s.lane, l.step, l.tile_of_lanes, l.tile_of_steps, l.strip, s.slab)
      .vectorize(s.lane)
      .fuse(l.strip, s.slab, l.task)
      .parallel(l.task)
      .never_partition_all();
  if (s.exclusive.defined()) steps.specialize(s.exclusive);

  // One chain from a term through to its value, as from exp to log, is longer than a processor can
  // look ahead, so the terms, the sums and the values each get a loop.
  if (s.terms.defined()) {
    s.terms.compute_at(s.output, l.tile_of_lanes)
        .bound_storage(s.step, tile.rows)
        .store_in(MemoryType::Stack)
        .vectorize(s.lane);
  }
  if (s.exclusive.defined()) {
    split_off_results(pipeline, l.step.name(), tile.rows, sums_of(s), all_but_sums_of(s));
  }
  return l;
}

// Those of the buffers that this stage reads which are contiguous along the steps.
Buffers rows_read_by(const Func& stage) {
  Buffers rows;
  for (const Stream& stream : streams_read_by(stage)) {
    if (stream.is_contiguous()) rows.push_back(stream.buffer);
  }
  return rows;
}

// A tile is a few short pieces of each of several rows, and its arithmetic could not hide the wait.
void prefetch_ahead(const Scan& s, const std::vector<Func>& stages, int steps, Pipeline& pipeline) {
  if (steps == 0) return;
  std::vector<Stream> streams;
  for (const OutputImageParam& result : results_of(s)) streams.push_back({result, 1});
  for (const Func& stage : stages) {
    if (!stage.defined()) continue;
    for (const Stream& stream : streams_read_by(stage)) {
      if (std::ranges::find(streams, stream) == streams.end()) streams.push_back(stream);
    }
  }
  for (const Stream& stream : streams) {
    prefetch_streams(pipeline, stream.buffer, cast<int64_t>(stream.stride()) * steps);
  }
}

}  // namespace

void keep_one_sum_for_each_scan(const Scan& s) {
  Buffers outputs = s.output.output_buffers();
  outputs.erase(outputs.begin() + s.fields, outputs.end() - s.carried);
  for (OutputImageParam& slot : outputs) slot.dim(1).set_stride(0);
}

void schedule_cpu_columns(Scan& s, const ScanSchedule& schedule, Pipeline pipeline) {
  tile_scan(s, schedule, pipeline);
  prefetch_ahead(s, {s.terms, s.output}, schedule.prefetch_distance, pipeline);
}

void schedule_cpu_rows(Scan& s, const ScanSchedule& schedule, Pipeline pipeline) {
  for (const OutputImageParam& result : results_of(s)) lay_out_in_rows(result);
  const Loops l = tile_scan(s, schedule, pipeline);
  const int side = square_side(sums_of(s).front().type(), schedule.tile.lanes);
  const Var x("x"), across("across");
  s.elements.compute_at(s.output, l.tile_of_lanes)
      .bound_storage(s.step, schedule.tile.rows)
      .store_in(MemoryType::Stack)
      .tile(s.lane, s.step, x, across, side, side, TailStrategy::RoundUp)
      .reorder(s.step, s.lane)
      .vectorize(x);
  transpose_loads(pipeline, rows_read_by(s.elements), across.name());

  // Only a follower reads buffers in the loop that stores the results.
  if (const Buffers further = rows_read_by(s.output); !further.empty()) {
    transpose_loads_ahead(pipeline, further, l.step.name(), side);
  }
  for (const OutputImageParam& result : results_of(s)) {
    transpose_stores(pipeline, result, l.step.name(), side);
  }
  prefetch_ahead(s, {s.elements, s.output}, schedule.prefetch_distance, pipeline);
}

}  // namespace sylvite::generators
