// The fast path of logcumsumexp's gradient on the CPU, for rows of ordinary values. As in
// quick_scan.h, a survey comes first, but here a block is of whole rows, and all of a row's terms
// share the power of two of its first.
//
// With e = exp(x) and s its running sum, dx[j] = e[j] * sum(g[i] / s[i] for i >= j).
#pragma once

#include <Halide.h>

#include "generators/scan/grouped_sum.h"

namespace sylvite::generators {

// Every Func is (step, lane).
struct QuickGradient {
  Halide::Func terms;
  GroupedSum forwards;
  Halide::Func shares;  // g / s, from the last step to the first.
  GroupedSum backwards;
  Halide::Func dx;
  Halide::Expr steps;
  // Whether each of these lies against the order of the scan.
  Halide::Expr x_is_backwards, g_is_backwards, dx_is_backwards;
};

// `ahead` is how many rows on the next block is.
void schedule_cpu(QuickGradient& stages, const Halide::OutputImageParam& x,
                  const Halide::OutputImageParam& g, const Halide::Expr& ahead,
                  Halide::Pipeline pipeline);

}  // namespace sylvite::generators
