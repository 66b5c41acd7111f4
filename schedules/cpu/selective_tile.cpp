// A strip of channels takes each n through all the steps with its state in registers. Several
// vectors go side by side, since an exponential is one long chain. The runtime shares tiles among
// threads.
#include "generators/recurrence/selective_tile.h"

#include <vector>

namespace sylvite::generators {

using namespace Halide;

namespace {

void in_whole_strips(OutputImageParam buffer, const Tile& tile) {
  buffer.dim(0).set_extent(buffer.dim(0).extent() / tile.columns() * tile.columns());
}

}  // namespace

void schedule_cpu(SelectiveTile& s, const Tile& tile) {
  const Var strip("strip");
  Func sums = s.scan.output;
  std::vector<OutputImageParam> buffers = sums.output_buffers();
  keep_one_sum_for_each_scan(s.scan);
  in_whole_strips(buffers.front(), tile);
  sums.update()
      .split(s.scan.lane, strip, s.scan.lane, tile.columns(), TailStrategy::RoundUp)
      .reorder(s.scan.lane, s.scan.each_step, s.scan.slab, strip)
      .vectorize(s.scan.lane)
      .never_partition_all();
  s.rates.compute_at(sums, s.scan.slab).store_in(MemoryType::Register).vectorize(s.channel);
  s.prepared.compute_at(sums, strip)
      .bound_storage(s.step, tile.rows)
      .store_in(MemoryType::Stack)
      .vectorize(s.channel);
  if (!s.output.defined()) return;

  // Each n adds to the same readouts.
  buffers.back().dim(2).set_stride(0);
  in_whole_strips(s.output.output_buffer(), tile);
  s.output.vectorize(s.channel, tile.columns(), TailStrategy::RoundUp);
}

void schedule_cpu(SelectiveTileGradient& s, const Tile& tile) {
  using enum SelectiveTileGradient::Sum;
  std::vector<OutputImageParam> sums = s.sums.output_buffers();
  for (int field = 0; field < kSums; ++field) {
    const int summed_over = field < kReadout ? 1 : (field < kOfB ? 2 : 3);
    if (summed_over != 1) sums[field].dim(1).set_stride(tile.columns());
    sums[field].dim(summed_over).set_stride(0);
  }
  sums.front().dim(0).set_extent(tile.columns());
  s.sums.bound(s.lane, 0, tile.columns());
  s.sums.update()
      .reorder(s.lane, s.backwards.x, s.backwards.y, s.backwards.z)
      .vectorize(s.lane)
      .never_partition_all();

  s.prepared.compute_root().store_in(MemoryType::Heap).vectorize(s.lane, tile.columns());
  s.rates.compute_at(s.sums, s.backwards.y).store_in(MemoryType::Register).vectorize(s.lane);
  s.states.compute_at(s.sums, s.backwards.y)
      .bound_storage(s.step, tile.rows + 1)
      .store_in(MemoryType::Stack);
  s.states.update(0).vectorize(s.lane);
  s.states.update(1).reorder(s.lane, s.onwards).vectorize(s.lane);

  in_whole_strips(s.gradients.output_buffers().front(), tile);
  s.gradients.vectorize(s.channel, tile.columns(), TailStrategy::RoundUp);
  s.across_lanes.compute_at(s.of_b_and_c, s.step).update().atomic().vectorize(s.each_lane);
}

}  // namespace sylvite::generators
