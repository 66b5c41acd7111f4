#pragma once

#include "runtime/layout.h"
#include "runtime/tensor.h"
#include "runtime/worker.h"

namespace sylvite::runtime {

// Copies elements between any two layouts that do not overlap. Each loop has from's stride, then
// to's. One of the types is f32, or both are f64.
void convert(Worker& worker, Elements from, Elements to, const Loops<2>& loops);

}  // namespace sylvite::runtime
