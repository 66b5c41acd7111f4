// The words by which the build lists the copying kernels, and the runtime finds them.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// What becomes of a finite value that is too large for f16.
enum class Overflow : std::uint8_t { to_infinity, saturates };

}  // namespace sylvite::protocol
