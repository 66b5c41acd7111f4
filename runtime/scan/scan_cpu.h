// Carries out a ScanPlan.
#include <algorithm>
#include <cstdlib>

#include "runtime/scan/scan.h"
#include "runtime/scan/scan_kernels.h"
#include "runtime/scan/scan_plan.h"

namespace sylvite::runtime {

namespace {

void run_in_strips(Worker& leader, const ScanKernels& kernels, const ScanBlock& block,
                   const Loops<3>& rest) {
  // Where memory runs along the steps a strip is as narrow as can be, unless they are few.
  const bool adjacent =
      std::abs(block.lanes.strides[kOutput]) < std::abs(block.steps.strides[kOutput]);
  const std::int64_t bytes = adjacent
                                 ? kScanStripBytes / 2
                                 : std::min(kScanTileBytes / block.steps.extent, kScanStripBytes);
  const std::int64_t lanes =
      round_up(std::max<std::int64_t>(bytes / kernels.type().bytes(), 1), kernels.width());
  const std::int64_t strips = ceil_div(block.lanes.extent, lanes);
  leader.parallel_for(strips * iterations(rest), [&](Worker& worker, std::int64_t i) {
    const ScanBlock strip =
        block.moved(offsets_at(rest, i / strips)).some_lanes(i % strips * lanes, lanes);
    const EmptySums sums(worker, kernels, round_up(strip.lanes.extent, kernels.width()));
    kernels.scan(worker, strip, sums, Writes::values);
  });
}

void run_as_columns(Worker& leader, const ScanKernels& kernels, const ScanBlock& block,
                    const Loops<3>& rest) {
  constexpr std::int64_t kElementsPerTask = 1 << 16;
  const std::int64_t tiled = block.lanes.extent / kernels.width() * kernels.width();
  Loops<3> outer = rest;
  const Loop<3> slabs = take_loop(outer, [](const Loop<3>& loop) { return loop.fits_kernel(); });
  const std::int64_t fewest_strips =
      std::max(ceil_div(tiled * kernels.type().bytes(), kScanStripBytes),
               ceil_div(leader.threads(), iterations(rest)));
  const std::int64_t lanes = round_up(ceil_div(tiled, fewest_strips), kernels.width());
  const std::int64_t strips = ceil_div(tiled, lanes);
  const std::int64_t slabs_per_task =
      std::min(ceil_div(kElementsPerTask / lanes, block.steps.extent),
               ceil_div(slabs.extent, leader.threads()));
  const std::int64_t groups = ceil_div(slabs.extent, slabs_per_task);

  // A task's sums are in its own thread's scratch: with them side by side, two threads were no
  // faster than one.
  leader.parallel_for(strips * groups * iterations(outer), [&](Worker& worker, std::int64_t i) {
    const std::int64_t slab = i / strips % groups * slabs_per_task;
    const Loop<3> some{std::min(slabs_per_task, slabs.extent - slab), slabs.strides};
    const ScanBlock part = block.moved(offsets_at(outer, i / strips / groups))
                               .moved(slabs.at(slab))
                               .some_lanes(0, tiled)
                               .some_lanes(i % strips * lanes, lanes);
    const EmptySums sums(worker, kernels, part.lanes.extent * some.extent);
    kernels.scan_columns(worker, part, some, sums);
  });
  if (tiled < block.lanes.extent) {
    run_in_strips(leader, kernels, block.some_lanes(tiled, kernels.width()), rest);
  }
}

// Totals each segment, scans the totals, then scans each segment from the sum before it.
void run_in_segments(Worker& leader, const ScanKernels& kernels, const ScanBlock& block,
                     std::int64_t length) {
  const std::int64_t segments = block.lanes.extent;
  const std::int64_t width = kernels.width();
  const auto for_each_strip = [&](const Sums& sums, Writes writes) {
    leader.parallel_for(segments / width, [&](Worker& worker, std::int64_t strip) {
      kernels.scan(worker, block.some_lanes(strip * width, width), sums + strip * width, writes);
    });
  };

  const EmptySums totals(leader, kernels, segments);
  for_each_strip(totals, Writes::sums_only);
  const EmptySums before(leader, kernels, segments + width);
  kernels.accumulate(leader, totals, segments, before + 1);
  for_each_strip(before, Writes::values);

  ScanBlock leftover = block.moved(block.lanes.at(segments));
  leftover.lanes.extent = 1;
  leftover.steps.extent = length - segments * block.steps.extent;
  kernels.scan(leader, leftover, before + segments, Writes::values);
}

}  // namespace

const char* scan_cpu(Worker& leader, const ScanProblem& problem) {
  const ScanKernels kernels(leader.target, problem);
  const ScanPlan plan = plan_scan(problem, kernels.width());
  const ScanBlock block{problem.tensors, problem.part_strides, plan.lanes, plan.steps};
  if (problem.in_place()) {
    // Running out of memory halfway would leave the input half scanned. A thread holds at most the
    // tiles and two sets of sums.
    const bool in_segments = plan.method == ScanPlan::Method::segments;
    leader.reserve_on_every_thread(3, kernels.largest_block(in_segments ? plan.lanes.extent : 0));
    leader.overwrites_input = true;
  }
  switch (plan.method) {
    case ScanPlan::Method::columns:
      run_as_columns(leader, kernels, block, plan.rest);
      break;
    case ScanPlan::Method::strips:
      run_in_strips(leader, kernels, block, plan.rest);
      break;
    case ScanPlan::Method::segments:
      leader.outer_for(iterations(plan.rest), [&](Worker& worker, std::int64_t i) {
        run_in_segments(worker, kernels, block.moved(offsets_at(plan.rest, i)),
                        problem.steps.extent);
      });
  }
  return kernels.name_for(block);
}

}  // namespace sylvite::runtime
