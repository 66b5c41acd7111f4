// What the generators and the runtime must agree on about linear_recurrence and selective_scan.
#pragma once

#include <cstdint>

#include "protocol/scan.h"

namespace sylvite::protocol {

// h[t] = a[t] * h[t - 1] + b[t], from the operands b and a. The sum of some steps is the h that
// they give from 0, and the product of their a's, which is how much of an earlier h is left after
// them.
inline constexpr ScanDescription kLinearRecurrence{.operand_parts = {1, 1},
                                                   .empty_sum = {0, 1},
                                                   .initial_fields = 1,
                                                   .value_fields = 1,
                                                   .has_16_bits_on_cuda = true};

// On the CPU, a sequence that is contiguous is taken in groups of this many steps.
inline constexpr int kStepsInGroup = 8;

// What sum_products does with each term's factor.
enum class Factor : std::uint8_t {
  unused,
  multiplies,
  gates  // It multiplies, but a 0 gives 0 even if the term is infinite or NaN.
};

// On the CPU, sum_products takes this many neighbouring sums at a time.
inline constexpr int kSumsInStrip = 512;

// selective_scan's kernels add up the gradients of B and C over bands of this many channels.
inline constexpr int kChannelsInBand = 64;

}  // namespace sylvite::protocol
