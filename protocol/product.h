// The words by which the build lists the product's kernels, and the runtime finds them.
#pragma once

#include <cstdint>

namespace sylvite::protocol {

// The first four are the CPU's, and the others CUDA's. generators/product/matmul.h explains them.
enum class ProductMethod : std::uint8_t { packed, streaming, dot, batched, tiled, direct };

// How many steps of k one instruction multiplies and adds into a lane.
enum class Grouping : std::uint8_t { plain = 1, pairs = 2, quads = 4 };

enum class BlasLibrary : std::uint8_t { cblas, cublas };

}  // namespace sylvite::protocol
