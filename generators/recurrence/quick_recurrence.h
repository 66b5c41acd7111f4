// linear_recurrence's fast path on the CPU. A step is so little work that memory sets the pace, so
// these read each tensor in the order that it lies, in its own type and at any size.
//
// As in generators/scan/scan.h, the state is an output with stride 0 along the steps, in which the
// runtime leaves its first value. It is the last field: Halide does not see that a strict operation
// reads it, and stores the fields in order.
#pragma once

#include <Halide.h>

#include <vector>

namespace sylvite::generators {

// The plain loop, for sequences side by side. Each buffer is (lane, step, slab).
struct RecurrenceColumns {
  Halide::Var lane{"lane"}, step{"step"}, slab{"slab"};
  Halide::RDom each_step;
  Halide::Func output{"columns"};
};

// For sequences that are contiguous. Each buffer is (member, group, row). A tree combines the steps
// of a group within vectors, so only one step in each group waits for the one before. It has no
// rule for zeros, which matters only if the last state is not finite.
struct RecurrenceRows {
  Halide::Var member{"member"}, group{"group"}, row{"row"};
  Halide::Expr
      backwards;      // The members are in the order of memory, and so perhaps not of the steps.
  Halide::RDom each;  // (member, group)
  std::vector<Halide::Func>
      levels;                   // The h that the steps give from 0, and the product of their a's.
  Halide::Func output{"rows"};  // Each member has a slot for the state. The last is read first.
};

void schedule_cpu(RecurrenceColumns& stages, const Halide::ImageParam& a,
                  const Halide::ImageParam& b, int lanes, Halide::Pipeline pipeline);
// For totals, both fields of the output are states.
void schedule_cpu(RecurrenceRows& stages, const Halide::ImageParam& a, const Halide::ImageParam& b,
                  bool gives_totals, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
