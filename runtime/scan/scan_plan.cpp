#include "runtime/scan/scan_plan.h"

#include <algorithm>

namespace sylvite::runtime {

namespace {

constexpr std::int64_t kLongestSegment = 2048;

// Segments take each exponential twice, so they pay only if they fill idle lanes or threads.
bool worth_segments(const ScanProblem& p, const Loop<3>& lanes, std::int64_t width) {
  const bool idle_lanes = 2 * lanes.extent <= width && p.steps.extent >= 16 * width * lanes.extent;
  const bool idle_threads =
      iterations(p.scans) < 2 * width && p.steps.extent >= kLongestSegment * width;
  return idle_lanes || idle_threads;
}

bool are_columns(const ScanProblem& p, const Loop<3>& lanes) {
  // Over fewer steps, starting each lane's sum would cost more than the copies save.
  constexpr std::int64_t kFewestSteps = 16;
  const auto is_wide = [](const Elements& first) { return first.type.bits > 16; };
  return lanes.strides == Offsets<3>{1, 1, 1} && std::ranges::all_of(p.tensors, is_wide) &&
         !p.in_place() && p.steps.fits_kernel() && p.steps.extent >= kFewestSteps;
}

}  // namespace

ScanPlan plan_scan(const ScanProblem& p, std::int64_t width) {
  Loops<3> rest = p.scans;
  Loop<3> lanes = take_loop(rest, [&](const Loop<3>& loop) { return loop.extent >= width; });
  if (lanes.extent >= width && are_columns(p, lanes)) {
    return {ScanPlan::Method::columns, lanes, p.steps, rest};
  }
  if (lanes.extent == 1 && !rest.empty()) {
    lanes = rest.take(std::ranges::max_element(rest, {}, &Loop<3>::extent));
  }
  if (!worth_segments(p, lanes, width)) return {ScanPlan::Method::strips, lanes, p.steps, rest};

  const std::int64_t segments = width * ceil_div(p.steps.extent, width * kLongestSegment);
  const std::int64_t length = p.steps.extent / segments;
  return {ScanPlan::Method::segments,
          {segments, p.steps.at(length)},
          {length, p.steps.strides},
          p.scans};
}

}  // namespace sylvite::runtime
