// What an operator wants done to each finished sum. It is part of the plan, and the kernel that
// finishes the sum does it: see generators/product/epilogue.h.
#pragma once

#include <cmath>

namespace sylvite::runtime {

// The default does nothing, which is what a partial sum needs.
struct Epilogue {
  double least = -HUGE_VAL;  // Lower sums are raised to this.

  bool operator==(const Epilogue&) const = default;
};

}  // namespace sylvite::runtime
