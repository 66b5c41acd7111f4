// The last step of a scan in segments on the CPU, for a form whose values never fall. Each segment
// starts from a sum of totals, which may have been rounded below the end of the segment before.
#pragma once

#include <cstdint>

#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"

namespace sylvite::runtime {

// Where a segment of `values` starts below the value before it, repeats that value until the scan
// has caught up with it.
void mend_seams(Elements values, Axis steps, std::int64_t segment_length);

}  // namespace sylvite::runtime
