// Reduces each of many rows to a few numbers. Every kLanes-th column goes to the same partial
// result, so that the lanes can be those of a vector, or neighbouring threads.
#pragma once

#include <Halide.h>

#include <functional>

#include "generators/common/fields.h"

namespace sylvite::generators {

struct RowReduction {
  static constexpr int kLanes = 16;
  static constexpr int kRowsInBlock = 16;  // On CUDA.

  Halide::Var lane{"lane"};
  Halide::Func partial{"partial"};  // (lane, row)
  Halide::Func total{"total"};      // (row)
};

struct Reducer {
  Fields identity;
  std::function<Fields(const Fields& so_far, const Fields& next)> combine;

  static Reducer sum(Halide::Type type);
};

// `term` may use `row`, and is not evaluated for a row that is not `wanted`.
RowReduction reduce_rows(const Halide::Var& row, const Halide::Expr& width,
                         const Halide::Expr& wanted, const Reducer& reducer,
                         const std::function<Fields(const Halide::Expr& column)>& term);

// `each_row` is a loop over rows.
void schedule_cpu(RowReduction& stages, const Halide::LoopLevel& each_row);
// `block` is a loop over blocks of kLanes x kRowsInBlock threads.
void schedule_cuda(RowReduction& stages, const Halide::LoopLevel& block);
// For a `result` with one value for each row.
void schedule_cuda(RowReduction& stages, Halide::Func result);

}  // namespace sylvite::generators
