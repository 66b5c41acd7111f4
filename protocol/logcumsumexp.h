// The four scans that make up logcumsumexp and its gradient, as the runtime plans them and the
// generators build them. Their arithmetic is in generators/scan/logcumsumexp.cpp.
#pragma once

#include <cmath>

#include "protocol/scan.h"

namespace sylvite::protocol {

// From x to y. The fields are an ExpSum's; those of the other three are a ShiftedSum's.
inline constexpr ScanDescription kRealScan{.name = ScanKind::real,
                                           .operand_parts = {1},
                                           .empty_sum = {-0x1p62, 0, 0, -HUGE_VAL, -HUGE_VAL, 0, 0},
                                           .never_falls = true,
                                           .has_rows_on_cpu = true,
                                           .has_16_bits_on_cuda = true,
                                           .overflow = Overflow::saturates};

// From (re x, im x) to (re y, im y).
inline constexpr ScanDescription kComplexScan{.name = ScanKind::complex,
                                              .operand_parts = {2},
                                              .value_parts = 2,
                                              .empty_sum = {-HUGE_VAL, 0, 0, 0, 0}};

// From x and the incoming gradient g to the shares (-m, g / s), where s * exp(m) = exp(y).
inline constexpr ScanDescription kSharesScan{.name = ScanKind::shares,
                                             .operand_parts = {1, 1},
                                             .value_parts = 2,
                                             .empty_sum = {-HUGE_VAL, 0, 0}};

// From the shares and x to dx, when run from the other end.
inline constexpr ScanDescription kGradientScan{.name = ScanKind::gradient,
                                               .adder = ScanKind::shares,
                                               .operand_parts = {2, 1},
                                               .empty_sum = {-HUGE_VAL, 0, 0}};

}  // namespace sylvite::protocol
