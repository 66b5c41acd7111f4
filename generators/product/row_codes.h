// The schedule of the kernel that turns rows into int8 codes, for linear.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Both are (k, row). `in_order` is defined if `codes` only shuffles it within each word.
void schedule_cpu_codes(Halide::Func codes, Halide::Func in_order);

}  // namespace sylvite::generators
