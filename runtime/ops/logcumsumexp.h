#pragma once

#include "runtime/context.h"
#include "runtime/layout.h"
#include "runtime/tensor.h"

namespace sylvite::runtime {

// A running sum is this many numbers: see generators/exp_sum.h.
inline constexpr int kSumFields = 5;

// A checked call with at least one element. Loops have the input's stride, then the output's.
struct ScanProblem {
  Elements input;  // For a reversed scan these are at the far end, and `steps` runs backwards.
  Elements out;
  Loop<2> steps;
  Loops<2> scans;  // Every other dimension, collapsed.
  bool exclusive;

  [[nodiscard]] bool in_place() const { return input.data == out.data; }

  // Makes it the scan from the other end.
  void turn_round() {
    input = input + steps.at(steps.extent - 1)[0];
    out = out + steps.at(steps.extent - 1)[1];
    steps.strides = steps.at(-1);
  }
};

void logcumsumexp_cpu(Call& call, const ScanProblem& problem);
void logcumsumexp_cuda(Call& call, const ScanProblem& problem);

}  // namespace sylvite::runtime
