// The CPU kernel runs many scans side by side, one in each vector lane. The plan says where the
// lanes come from. It decides the order of additions, so it does not know the thread count.
#pragma once

#include <cstdint>

#include "runtime/scan/scan.h"

namespace sylvite::runtime {

struct ScanPlan {
  enum class Method : std::uint8_t {
    columns,  // The lanes are contiguous, and one call of the kernel takes many strips of them.
    strips,   // Each strip is transposed, in registers or through scratch.
    segments  // There are too few scans to fill the lanes, so each is cut into segments that do.
  };

  Method method;
  Loop<3> lanes;  // For segments, these are one scan's segments.
  Loop<3> steps;  // For segments, within a segment; the scan has a few more after the last.
  Loops<3> rest;
};

// `width` is how many lanes the kernel takes at a time.
ScanPlan plan_scan(const ScanProblem& problem, std::int64_t width);

}  // namespace sylvite::runtime
