// logcumsumexp's fast path on the CPU. In a block of ordinary values, each scan's terms can all
// share one power of two, and are then added as plain numbers. That takes little more than half the
// work of an ExpSum, and rows need no transposing.
//
// The runtime first has a block surveyed. If the survey holds, the quick kernel takes the block,
// and otherwise the general one does. Both carry on from the same sums, those of the real form.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/common/fields.h"
#include "generators/scan/grouped_sum.h"
#include "protocol/scan.h"

namespace sylvite::generators {

// The largest and the smallest of something in each lane of a block, in any order of steps.
struct Extremes {
  using OfStep = std::function<Fields(const Halide::Expr& step, const Halide::Expr& lane)>;

  // `of_step` gives a candidate for each. It is taken for `width` steps at a time, and there must
  // be as many.
  Extremes(const OfStep& of_step, const Halide::Expr& steps, int width);

  Halide::Var member{"member"}, lane{"lane"};
  Halide::RDom each_group, each_member;
  Halide::Func partial{"partial"};  // (member, lane)
  Halide::Func whole{"extremes"};   // (lane)
};

// Beyond this size, a term's exponent no longer multiplies exactly by ln 2.
inline constexpr double kLargestQuickValue = 16000;

// x, or a value that no survey accepts if x is NaN. A plain max then finds that too.
Halide::Expr with_nan_too_large(const Halide::Expr& x);

// `consumer` is a loop over lanes, or over tiles of them.
void schedule_cpu_rows(Extremes& extremes, const Halide::LoopLevel& consumer);
void schedule_cpu_columns(Extremes& extremes);

// For an output that is (lane, field), with a fixed number of fields. Returns its loop over tiles.
Halide::LoopLevel schedule_cpu_fields(Halide::Func fields, int count, int width, bool fills_a_tile);

struct QuickScan {
  Halide::Func terms;  // (step, lane)
  GroupedSum sum;
  Halide::Func arguments{"arguments"};  // Of the logarithms, at (step, lane).
  Halide::Func values;  // The output: (step, lane) for rows, and (lane, step) for columns.
  Halide::Expr steps, lanes;
  Halide::Expr gives_values, is_masked, reads_backwards, writes_backwards;
};

struct QuickScanSchedule {
  bool prefetches_values;
  Halide::Expr ahead;  // From a block to the next one, in elements.
};

void schedule_cpu_rows(QuickScan& stages, const Halide::OutputImageParam& input,
                       const QuickScanSchedule& schedule, Halide::Pipeline pipeline);
void schedule_cpu_columns(QuickScan& stages, const Halide::OutputImageParam& input,
                          const QuickScanSchedule& schedule, Halide::Pipeline pipeline);

// Rows reach a kernel in the order of their memory, with a flag if the scan runs the other way.
inline Halide::Expr in_direction(const Halide::Expr& step, const Halide::Expr& steps,
                                 const Halide::Expr& backwards) {
  return select(backwards, steps - 1 - step, step);
}

}  // namespace sylvite::generators
