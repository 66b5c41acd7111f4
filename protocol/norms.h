// What the kernels of layer_norm and softmax and their runtime agree on.
#pragma once

namespace sylvite::protocol {

// In one call of a CPU kernel, which keeps a few numbers for each row on the stack.
inline constexpr int kMostRowsInBand = 256;

}  // namespace sylvite::protocol
