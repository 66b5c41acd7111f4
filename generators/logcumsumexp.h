// Running sums of exponentials along `step`, for independent scans along `lane` and `slab`.
//
// The caller fills step 0 of `scan` with the sum to start from. Given stride 0 along `step`, that
// one slot is all the storage a sum needs, and it ends up holding the total, so that a long scan
// can go on in the next call.
#pragma once

#include <Halide.h>

#include "generators/tile.h"

namespace sylvite::generators {

struct Logcumsumexp {
  Halide::Var lane{"lane"}, step{"step"}, slab{"slab"};
  Halide::RDom each_step;
  Halide::Func terms{"terms"};  // The input's exponentials, if it has any to take.
  Halide::Func scan{"scan"};    // The fields of an ExpSum and then, for logcumsumexp, its log.
};

Logcumsumexp logcumsumexp(const Halide::Func& input, const Halide::Expr& steps,
                          const Halide::Expr& exclusive);

// The first two passes over a row that is cut into segments, neither of which needs a log: each
// segment's total, then the scan of those totals. `totals` is indexed (lane, step, field).
Logcumsumexp sums_of_elements(const Halide::Func& input, const Halide::Expr& steps);
Logcumsumexp sums_of_sums(const Halide::Func& totals, const Halide::Expr& steps);

// A thread takes `task_tiles` tiles of lanes at a time.
void schedule_cpu(Logcumsumexp& stages, const Halide::Expr& exclusive, const Tile& tile,
                  const Halide::Expr& task_tiles);

}  // namespace sylvite::generators
