// The scan's algorithm for the CPU: running sums (see scan_form.h) along `step`, for independent
// scans along `lane` and `slab`. A generator defines it with these functions, and then gives it to
// one of the two schedules. scan_generator.h does both for the kernels that the runtime calls.
//
// The pipeline's outputs are the fields of the sum, and then the values. A field has stride 0 along
// `step`, so one slot for each scan is all its storage. That slot ends up holding the total, from
// which a long scan can go on in the next call.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/common/tile.h"
#include "generators/scan/scan_form.h"

namespace sylvite::generators {

// A stage that follows the scan, and whose results are stored in place of the values. It is a
// function, and not a Func, because the sums live in the output's own update: a separate consumer
// would have to wait until the whole scan had been written out. A further input may be the output's
// own memory if the result at each step is worked out from it. The elements may not be.
struct Follower {
  struct Step {
    Halide::Expr lane, step, slab;  // At which to read any further input.
    Fields values;
    Fields stored;  // What the outputs hold here so far, for an update in place.
  };

  std::vector<Halide::Type> types;  // Of the results, each of which is an output.
  std::function<Fields(const Step& step)> results;
  // So many of the last results have one slot for each scan, as the sums do. What is `stored` there
  // is then the result of the step before.
  int carried = 0;
};

// Raises each value to the one before it, which it carries in a second output.
Follower never_falling(Halide::Type type);

struct ScanInputs {
  Halide::Func elements;  // (lane, step, slab), and a Tuple if an element has several parts.
  Halide::Expr steps;
  // (lane, slab), with the form's initial fields. If it is undefined, the scan starts from the sums
  // that the caller has left in the outputs.
  Halide::Func initial;
};

struct Scan {
  Halide::Var lane{"lane"}, step{"step"}, slab{"slab"};
  Halide::RDom each_step;
  Halide::Expr exclusive;  // Undefined if there are no values to give.
  int fields = 0;          // Of a sum, as far as they are kept.
  int carried = 0;         // As in Follower.
  Halide::Func elements{"elements"};
  Halide::Func terms{"terms"};  // What each adds to the sum. Neither is defined in sums_of_sums.
  Halide::Func output{"scan"};
};

// An `exclusive` scan gives the value of the sum before each step, and not after it.
Scan scan(const ScanForm& form, const ScanInputs& inputs, const Halide::Expr& exclusive,
          const Follower& follower = {});

// The first two passes over a row that is cut into segments, neither of which needs values: each
// segment's total, then the scan of those totals, which are its elements.
Scan sums_of_elements(const ScanForm& form, const ScanInputs& inputs);
Scan sums_of_sums(const ScanForm& form, const ScanInputs& totals);

struct ScanSchedule {
  Tile tile;                // Its rows are steps.
  Halide::Expr task_tiles;  // How many tiles of lanes a thread takes at a time.
  int prefetch_distance;    // In steps.
};

// For outputs that are contiguous along the lanes, which come in whole tiles.
void schedule_cpu_columns(Scan& stages, const ScanSchedule& schedule, Halide::Pipeline pipeline);

// For outputs that are contiguous along the steps, which then come in whole tiles too. It
// transposes every input that has been given stride 1 along the steps, and gathers from any other.
void schedule_cpu_rows(Scan& stages, const ScanSchedule& schedule, Halide::Pipeline pipeline);

// Gives the fields, and the carried results, stride 0 along the steps. Both schedules do this, but
// an autoscheduler does not.
void keep_one_sum_for_each_scan(const Scan& stages);

// For a buffer whose first dimensions are the lanes and the steps.
inline void lay_out_in_rows(Halide::OutputImageParam buffer) {
  buffer.dim(0).set_stride(Halide::Expr()).dim(1).set_stride(1);
}

}  // namespace sylvite::generators
