// On CUDA the host cannot look at offsets and indices, so these small pipelines check them, report
// the first fault, and give the optional outputs that depend on nothing else.
//
// The prepared array holds the bags' bounds and then the entries' rows, as int32. Padding is -1,
// and a row outside the window -2. A fault is INT32_MIN plus its own position, so the least value
// is the earliest fault.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// The least value in each stretch of an array, one stretch to a block of threads.
struct Least {
  static constexpr int kSide = 16;  // A block is a square of threads.

  Halide::Var x{"x"}, y{"y"}, stretch{"stretch"};
  Halide::Func of_thread{"of_thread"};
  Halide::Func of_row{"of_row"};
  Halide::Func of_stretch{"of_stretch"};
};

// One launch writes both the prepared array and each stretch's least value.
void schedule_cuda(Least& stages, Halide::Func checked, Halide::Func prepared,
                   Halide::Func earliest);

// One thread writes the record.
void schedule_cuda(Least& stages, Halide::Func writes, Halide::Func record);

}  // namespace sylvite::generators
