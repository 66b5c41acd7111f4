// layer_norm and softmax, which each take two numbers from a row and then rewrite it. All of a row
// is read before any of it is written, so both may work in place.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/lane_reduction.h"

namespace sylvite::generators {

struct RowNorm {
  Halide::Var column{"column"};
  std::vector<LaneReduction> reductions;
  Halide::Func middle{"middle"};    // (column, row...), which the second reduction sums.
  Halide::Func factors{"factors"};  // (row...), from the reductions.
  Halide::Func output;              // (column, row...)
};

struct NormSchedule {
  int lanes;
  Halide::OutputImageParam input;
  std::vector<Halide::Expr> prefetched;  // How far from the input, in elements.
  Halide::Expr has_residual;             // May be undefined.
};

void schedule_cpu(RowNorm& stages, const NormSchedule& schedule, Halide::Pipeline pipeline);
// A block of threads takes `rows` rows.
void schedule_cuda(RowNorm& stages, int rows);

}  // namespace sylvite::generators
