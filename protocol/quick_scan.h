// What the generators and the runtime must agree on about logcumsumexp's fast path on the CPU,
// which generators/scan/quick_scan.h describes.
#pragma once

namespace sylvite::protocol {

// How many numbers a survey leaves for each scan.
inline constexpr int kSurveyFields = 8;

// A block has at least this many steps if it is of rows, or lanes if it is of columns.
inline constexpr int kFewestQuickSteps = 16;
inline constexpr int kFewestQuickLanes = 8;

// The most steps of a block, and of a row whose gradient is taken. More could overflow a sum.
inline constexpr int kMostQuickSteps = 1 << 12;
inline constexpr int kMostQuickGradientSteps = 1 << 18;

// What a survey gives for a block that cutting into even pieces would not help. Of several scans'
// verdicts it gives the largest.
inline constexpr int kMayBeNearZero = kMostQuickSteps;  // It has a 0, and the sum so far is small.
inline constexpr int kNotQuick = kMostQuickSteps + 1;
inline constexpr int kMayBeMasked = kMostQuickSteps + 2;  // A search for its entries must decide.

}  // namespace sylvite::protocol
