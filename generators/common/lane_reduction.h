// The sum or the largest of the first columns of each row, where most of the work is in that one
// pass. Each lane of a vector, or thread of a block, takes every `lanes`-th column.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

#include "generators/common/fields.h"

namespace sylvite::generators {

struct RowSpan {
  std::vector<Halide::Var> row;  // The dimensions that tell rows apart.
  Halide::Expr width;            // No row is longer.
  Halide::Expr length;           // May depend on the row.
  int lanes;

  // (column, row...)
  [[nodiscard]] std::vector<Halide::Expr> at(const Halide::Expr& column) const;
  // An element that is not loaded, and is undefined, from the row's length on.
  [[nodiscard]] Halide::Expr read(const Halide::ImageParam& buffer,
                                  const Halide::Expr& column) const;
};

struct LaneReduction {
  enum class Kind : bool { sum, largest };
  using Term = std::function<Fields(const Halide::Expr& column)>;

  // Terms are also taken for some columns past a row's length, and then ignored. The largest of
  // floats skips NaN.
  LaneReduction(Kind kind, const RowSpan& span, const Fields& identity, const Term& term);

  [[nodiscard]] Fields of_row() const { return fields_at(total(row)); }

  Halide::Var lane{"lane"};
  std::vector<Halide::Var> row;
  Halide::RDom each_turn, turn_in_run;
  Halide::Func run{"run"};  // Only for sums of floats, where each of partial's turns adds one.
  Halide::Expr is_one_run;
  int lanes;                        // A power of two.
  Halide::Func partial{"partial"};  // (lane, row...)
  std::vector<Halide::Func> folds;  // Likewise, each with half the lanes of the one before.
  Halide::Func total{"total"};      // (row...)
};

// For all of a call's rows, before any stage that follows. They are at most `most_rows`. The
// loops are compiled apart for the case that `variant` holds, if there is one.
void schedule_cpu(LaneReduction& stages, int most_rows, const Halide::Expr& variant = {});
// `block` is a loop over blocks of `lanes` x `rows` threads.
void schedule_cuda(LaneReduction& stages, const Halide::LoopLevel& block, int rows);

}  // namespace sylvite::generators
