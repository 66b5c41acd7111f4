// The pass that makes a parameter's gradient out of each step's share of it: the shares are
// multiplied by a factor, and a few of them are added up.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

struct SumProducts {
  Halide::Var x{"x"}, y{"y"}, z{"z"};
  Halide::RDom each_term;
  Halide::Func sum{"sum"};
  Halide::Func output{"output"};  // Its update stores the sums, or adds them to what it holds.
};

// `in_vectors` may hold only if both inputs are contiguous along x. A task takes `task_strips` runs
// of x.
void schedule_cpu(SumProducts& stages, const Halide::Expr& in_vectors,
                  const Halide::Expr& task_strips, int lanes);
void schedule_cuda(SumProducts& stages);

}  // namespace sylvite::generators
