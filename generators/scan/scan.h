// Running sums (see scan_form.h) along `step`, for independent scans along `lane` and `slab`.
//
// The caller fills step 0 of `scan` with the sum to start from. Given stride 0 along `step`, that
// one slot is all the storage a sum needs, and it ends up holding the total, so that a long scan
// can go on in the next call.
#pragma once

#include <Halide.h>

#include "generators/common/tile.h"
#include "generators/scan/scan_form.h"

namespace sylvite::generators {

struct Logcumsumexp {
  Halide::Var lane{"lane"}, step{"step"}, slab{"slab"};
  Halide::RDom each_step;
  Halide::Expr exclusive;  // Undefined if there are no values to give.
  int fields = 0;          // Of a sum.
  Halide::Func elements{"elements"};
  Halide::Func terms{"terms"};  // What each adds to the sum. Neither is defined in sums_of_sums.
  Halide::Func scan{"scan"};    // A sum's fields and then, for logcumsumexp, its value's parts.
};

// `input` is (lane, step, slab), and a Tuple if the form's elements have several parts.
Logcumsumexp logcumsumexp(const ScanForm& form, const Halide::Func& input,
                          const Halide::Expr& steps, const Halide::Expr& exclusive);

// The first two passes over a row that is cut into segments, neither of which needs values: each
// segment's total, then the scan of those totals.
Logcumsumexp sums_of_elements(const ScanForm& form, const Halide::Func& input,
                              const Halide::Expr& steps);
Logcumsumexp sums_of_sums(const ScanForm& form, const Halide::Func& totals,
                          const Halide::Expr& steps);

struct ScanSchedule {
  Tile tile;                // Its rows are steps.
  Halide::Expr task_tiles;  // How many tiles of lanes a thread takes at a time.
  int prefetch_distance;    // In steps.
};

// For input and values that are contiguous along the lanes, which come in whole tiles.
void schedule_cpu_columns(Logcumsumexp& stages, const Halide::OutputImageParam& input,
                          const ScanSchedule& schedule, Halide::Pipeline pipeline);

// For those that are contiguous along the steps, which then come in whole tiles too.
void schedule_cpu_rows(Logcumsumexp& stages, const Halide::OutputImageParam& input,
                       const ScanSchedule& schedule, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
