// The words by which the build lists the bag's kernels, and the runtime finds them.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// `routed` is the gradient of max: a sum of only the elements whose winner is the entry's weight.
enum class Pooling : std::uint8_t { sum, weighted, max, argmax, routed };

// How a table is stored: as floats, or as the codes of docs/quantised_tables.md.
enum class TableForm : std::uint8_t { plain, codes8, codes4 };

}  // namespace sylvite::protocol
