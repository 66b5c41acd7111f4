// The CPU kernel runs many scans side by side, one in each vector lane. The plan says where the
// lanes come from. It decides the order of additions, so it does not know the thread count.
#pragma once

#include <cstdint>

#include "runtime/ops/logcumsumexp.h"

namespace sylvite::runtime {

struct ScanPlan {
  enum class Method : std::uint8_t {
    direct,    // The lanes are contiguous, and the kernel works on the tensors themselves.
    staged,    // Tiles are copied in and out, and transposed or widened on the way.
    segmented  // There are too few scans to fill the lanes, so each is cut into segments that do.
  };

  Method method;
  Loop<2> lanes;  // When segmented, these are one scan's segments.
  Loop<2> steps;  // When segmented, within a segment; the scan has a few more after the last.
  Loops<2> rest;
};

// `width` is how many lanes the kernel takes at a time.
ScanPlan plan_scan(const ScanProblem& problem, std::int64_t width);

}  // namespace sylvite::runtime
