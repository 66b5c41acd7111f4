// Runs a checked scan on the CPU: plans it, shares blocks of scans among the threads, and has
// scan_block.h call the kernels on each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "runtime/scan/scan_block.h"
#include "runtime/scan/scan_kernels.h"
#include "runtime/scan/scan_plan.h"
#include "runtime/scan/scan_problem.h"
#include "runtime/scan/scan_seams.h"

namespace sylvite::runtime {

// A Scanner is a BlockScanner, or extends one with a scan() of its own.
template <int N, class Scanner>
void scan_in_strips(Worker& leader, const Scanner& scanner, const ScanBlock<N>& block,
                    const Loops<N>& rest) {
  // Where memory runs along the steps a strip is as narrow as can be, unless they are few.
  const bool adjacent =
      std::abs(block.lanes.strides[kOutput<N>]) < std::abs(block.steps.strides[kOutput<N>]);
  const std::int64_t bytes = adjacent
                                 ? kScanStripBytes / 2
                                 : std::min(kScanTileBytes / block.steps.extent, kScanStripBytes);
  const std::int64_t lanes =
      round_up(std::max<std::int64_t>(bytes / scanner.type().bytes(), 1), scanner.width());
  const std::int64_t strips = ceil_div(block.lanes.extent, lanes);
  leader.parallel_in_runs(strips * iterations(rest), [&](Worker& worker, std::int64_t i) {
    const ScanBlock<N> strip =
        block.moved(offsets_at(rest, i / strips)).some_lanes(i % strips * lanes, lanes);
    const EmptySums sums(worker, scanner, round_up(strip.lanes.extent, scanner.width()));
    scanner.start(worker, strip, Loop<N>::once(), sums);
    scanner.scan(worker, strip, sums, Writes::values);
  });
}

template <int N>
void scan_as_columns(Worker& leader, const BlockScanner<N>& scanner, const ScanBlock<N>& block,
                     const Loops<N>& rest) {
  constexpr std::int64_t kElementsPerTask = 1 << 16;
  const std::int64_t tiled = block.lanes.extent / scanner.width() * scanner.width();
  Loops<N> outer = rest;
  const Loop<N> slabs = take_loop(outer, [](const Loop<N>& loop) { return loop.fits_kernel(); });
  const std::int64_t fewest_strips =
      std::max(ceil_div(tiled * scanner.type().bytes(), kScanStripBytes),
               ceil_div(leader.threads(), iterations(rest)));
  const std::int64_t lanes = round_up(ceil_div(tiled, fewest_strips), scanner.width());
  const std::int64_t strips = ceil_div(tiled, lanes);
  const std::int64_t slabs_per_task =
      std::min(ceil_div(kElementsPerTask / lanes, block.steps.extent),
               ceil_div(slabs.extent, leader.threads()));
  const std::int64_t groups = ceil_div(slabs.extent, slabs_per_task);

  // A task's sums are in its own thread's scratch: with them side by side, two threads were no
  // faster than one.
  leader.parallel_for(strips * groups * iterations(outer), [&](Worker& worker, std::int64_t i) {
    const std::int64_t slab = i / strips % groups * slabs_per_task;
    const Loop<N> some{std::min(slabs_per_task, slabs.extent - slab), slabs.strides};
    const ScanBlock<N> part = block.moved(offsets_at(outer, i / strips / groups))
                                  .moved(slabs.at(slab))
                                  .some_lanes(0, tiled)
                                  .some_lanes(i % strips * lanes, lanes);
    const EmptySums sums(worker, scanner, part.lanes.extent * some.extent);
    scanner.start(worker, part, some, sums);
    scanner.scan_columns(worker, part, some, sums);
  });
  if (tiled < block.lanes.extent) {
    scan_in_strips(leader, scanner, block.some_lanes(tiled, scanner.width()), rest);
  }
}

// Totals each segment, scans the totals, then scans each segment from the sum before it.
template <int N, class Scanner>
void scan_in_segments(Worker& leader, const Scanner& scanner, const ScanBlock<N>& block,
                      std::int64_t length) {
  const std::int64_t segments = block.lanes.extent;
  const std::int64_t width = scanner.width();
  const auto for_each_strip = [&](const Sums& sums, Writes writes) {
    leader.parallel_in_runs(segments / width, [&](Worker& worker, std::int64_t strip) {
      scanner.scan(worker, block.some_lanes(strip * width, width), sums + strip * width, writes);
    });
  };

  const EmptySums totals(leader, scanner, segments);
  for_each_strip(totals, Writes::sums_only);
  const EmptySums before(leader, scanner, segments + width);
  // The first segment starts from the initial state, and so does the sum that precedes the second.
  scanner.start(leader, block.some_lanes(0, 2), Loop<N>::once(), before);
  scanner.accumulate(leader, totals, segments, before + 1);
  for_each_strip(before, Writes::values);

  ScanBlock<N> leftover = block.moved(block.lanes.at(segments));
  leftover.lanes.extent = 1;
  leftover.steps.extent = length - segments * block.steps.extent;
  scanner.scan(leader, leftover, before + segments, Writes::values);
  if (!scanner.form().never_falls) return;
  mend_seams(block.tensors[kOutput<N>], {length, block.steps.strides[kOutput<N>]},
             block.steps.extent);
}

// Running out of memory halfway would leave the input half scanned, so all is allocated first.
inline void prepare_in_place(Worker& leader, int blocks, std::int64_t bytes) {
  leader.reserve_on_every_thread(blocks, bytes);
  leader.overwrites_input = true;
}

// For a plan of strips or of segments. `length` is that of a whole scan.
template <int N, class Scanner>
void scan_as_planned(Worker& leader, const Scanner& scanner, const ScanPlan<N>& plan,
                     const ScanBlock<N>& block, std::int64_t length) {
  if (plan.method == ScanMethod::strips) return scan_in_strips(leader, scanner, block, plan.rest);
  leader.outer_for(iterations(plan.rest), [&](Worker& worker, std::int64_t i) {
    scan_in_segments(worker, scanner, block.moved(offsets_at(plan.rest, i)), length);
  });
}

// Returns the name of its main kernel.
template <int N>
const char* scan_cpu(Worker& leader, const ScanTables& tables, const ScanProblem<N>& problem) {
  problem.check_operand_count();
  const BlockScanner<N> scanner(leader.target, tables, problem);
  const ScanPlan<N> plan = plan_scan(problem, scanner.width());
  const ScanBlock<N> block{problem.tensors, problem.part_strides, plan.lanes, plan.steps};
  // A thread holds at most the tiles and two sets of sums.
  if (problem.in_place()) prepare_in_place(leader, 3, scanner.largest_block(plan.segments()));
  if (plan.method == ScanMethod::columns) {
    scan_as_columns(leader, scanner, block, plan.rest);
  } else {
    scan_as_planned(leader, scanner, plan, block, problem.steps.extent);
  }
  return scanner.name_for(block);
}

}  // namespace sylvite::runtime
