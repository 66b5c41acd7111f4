// The fields of the sum of no terms, which the runtime writes for a scan kernel to start from.
#pragma once

#include <array>
#include <cmath>

namespace sylvite::protocol {

using SumFields = std::array<double, 5>;

inline constexpr SumFields kEmptyExpSum = {-0x1p62, 0, 0, -HUGE_VAL, -HUGE_VAL};
inline constexpr SumFields kEmptyShiftedSum = {-HUGE_VAL};

}  // namespace sylvite::protocol
