// An optimiser's step, in place, on rows that are known to be in the table and to differ.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/first_fault.h"
#include "generators/common/row_reduction.h"

namespace sylvite::generators {

struct RowStep {
  Halide::RDom each;              // (column, entry)
  Halide::Func rate{"own_rate"};  // (entry)
  Halide::Func next{"next"};      // (column, entry): the weight, and any squares and momentum.
  Halide::Func state{"stepped"};  // (column, row): all three, of which only those are written.
  std::vector<Halide::OutputImageParam> read;  // Where each field of `next` has its old value.
};

void schedule_cpu(RowStep& stages, int lanes, const Halide::OutputImageParam& rows,
                  const Halide::OutputImageParam& values, Halide::Pipeline pipeline);
void schedule_cuda(RowStep& stages);

// The first half of row-wise Adagrad.
struct RowSquares {
  Halide::RDom each_entry;
  RowReduction sum;
  Halide::Func squares{"grown"};  // (row)
};

void schedule_cpu(RowSquares& stages, const Halide::OutputImageParam& values);
void schedule_cuda(RowSquares& stages);

// `verdict` is the least that one block has found.
void schedule_cuda_verdict(Least& stages, const Halide::Func& verdict);

}  // namespace sylvite::generators
