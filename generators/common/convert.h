// Copies between any two layouts, changing the element type on the way. The operators use it to
// bring an odd operand to their kernels, and to round results to 16 bits.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

struct Convert {
  Halide::Var x{"x"}, y{"y"}, z{"z"};
  Halide::Func converted{"converted"};
};

// With `saturate`, which is for f16, a finite value that would overflow becomes the largest there
// is.
Convert convert(const Halide::Func& input, Halide::Type output_type, bool saturate);

void schedule_cpu(Convert& stages, const Halide::OutputImageParam& input, int lanes,
                  Halide::Pipeline pipeline);
void schedule_cuda(Convert& stages);

}  // namespace sylvite::generators
