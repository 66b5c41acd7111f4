// Before or after an operator's own kernel, this copies elements to another layout or type.
#pragma once

#include "protocol/convert.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using protocol::Overflow;

// Copies elements between any two layouts that do not overlap. Each loop has from's stride, then
// to's. One of the types is f32, or both are the same.
void convert(Worker& worker, Elements from, Elements to, const Loops<2>& loops,
             Overflow overflow = Overflow::to_infinity);

}  // namespace sylvite::runtime
