#pragma once

#include "runtime/layout.h"
#include "runtime/tensor.h"
#include "runtime/worker.h"

namespace sylvite::runtime {

// What becomes of a finite value that is too large for f16.
enum class Overflow : bool { to_infinity, saturates };

// Copies elements between any two layouts that do not overlap. Each loop has from's stride, then
// to's. One of the types is f32, or both are the same and not 16-bit.
void convert(Worker& worker, Elements from, Elements to, const Loops<2>& loops,
             Overflow overflow = Overflow::to_infinity);

}  // namespace sylvite::runtime
