// The first step of a scan on the CPU. A kernel runs many scans side by side, one in each vector
// lane, and the plan says where the lanes come from. It decides the order of additions, so it does
// not know the thread count.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/scan/scan_problem.h"

namespace sylvite::runtime {

enum class ScanMethod : std::uint8_t {
  columns,  // The lanes are contiguous, and one call of the kernel takes many strips of them.
  strips,   // Each strip is transposed, in registers or through scratch.
  segments  // There are too few scans to fill the lanes, so each is cut into segments that do.
};

template <int N>
struct ScanPlan {
  ScanMethod method;
  Loop<N> lanes;  // For segments, these are one scan's segments.
  Loop<N> steps;  // For segments, within a segment; the scan has a few more after the last.
  Loops<N> rest;

  [[nodiscard]] std::int64_t segments() const {
    return method == ScanMethod::segments ? lanes.extent : 0;
  }
};

inline constexpr std::int64_t kLongestSegment = 2048;

// Segments work out each term twice, so they pay only if they fill idle lanes or threads.
template <int N>
bool worth_segments(const ScanProblem<N>& p, const Loop<N>& lanes, std::int64_t width) {
  const bool idle_lanes = 2 * lanes.extent <= width && p.steps.extent >= 16 * width * lanes.extent;
  const bool idle_threads =
      iterations(p.scans) < 2 * width && p.steps.extent >= kLongestSegment * width;
  return idle_lanes || idle_threads;
}

template <int N>
bool are_columns(const ScanProblem<N>& p, const Loop<N>& lanes) {
  // Over fewer steps, starting each lane's sum would cost more than the copies save.
  constexpr std::int64_t kFewestSteps = 16;
  const auto is_wide = [&](int t) { return p.tensors[t].type.bits > 16; };
  return is_contiguous_in_all(lanes) && std::ranges::all_of(kStepped<N>, is_wide) &&
         !p.in_place() && p.steps.fits_kernel() && p.steps.extent >= kFewestSteps;
}

// `width` is how many lanes the kernel takes at a time.
template <int N>
ScanPlan<N> plan_scan(const ScanProblem<N>& p, std::int64_t width) {
  Loops<N> rest = p.scans;
  Loop<N> lanes = take_loop(rest, [&](const Loop<N>& loop) { return loop.extent >= width; });
  if (lanes.extent >= width && are_columns(p, lanes)) {
    return {ScanMethod::columns, lanes, p.steps, rest};
  }
  if (lanes.extent == 1 && !rest.empty()) {
    lanes = rest.take(std::ranges::max_element(rest, {}, &Loop<N>::extent));
  }
  if (!worth_segments(p, lanes, width)) return {ScanMethod::strips, lanes, p.steps, rest};

  const std::int64_t segments = width * ceil_div(p.steps.extent, width * kLongestSegment);
  const std::int64_t length = p.steps.extent / segments;
  return {ScanMethod::segments, {segments, p.steps.at(length)}, {length, p.steps.strides}, p.scans};
}

}  // namespace sylvite::runtime
