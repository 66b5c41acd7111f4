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
  Halide::Expr ahead, to_output;  // What to prefetch, in elements from the input.
};

void schedule_cpu_softmax(RowNorm& stages, const NormSchedule& schedule, Halide::Pipeline pipeline);
void schedule_cpu_layer_norm(RowNorm& stages, const NormSchedule& schedule,
                             Halide::Pipeline pipeline, const Halide::Expr& has_residual,
                             const Halide::Expr& is_affine);
// A block of threads takes `rows` rows.
void schedule_cuda(RowNorm& stages, int rows);

}  // namespace sylvite::generators
