// What update_rows' kernels and its runtime agree on.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// How much state a kernel keeps beside each weight: none, the squares, or the momentum too.
// Row-wise Adagrad is a plain step, at a rate for each row.
enum class StepKind : std::uint8_t { plain, adagrad, adam };

}  // namespace sylvite::protocol
