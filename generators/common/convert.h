// The kernel that stages an operand or a result which another kernel cannot address. It copies
// between any two layouts, and may change the element type on the way.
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
