#pragma once

#include <initializer_list>

#include "runtime/tensor.h"

namespace sylvite::runtime {

// Throws if an output overlaps itself, another output or an input. Slices of one dense array are
// judged exactly; layouts that interleave more strangely may be refused though they are disjoint.
void check_disjoint(std::initializer_list<MaybeTensor> outputs,
                    std::initializer_list<MaybeTensor> inputs);

}  // namespace sylvite::runtime
