// A shortcut for a few terms in a row. Unless one is far above the first, or the first is huge, all
// can share its exponent, and their sum is then a plain one. That takes a third of ExpSum's work.
#pragma once

#include <Halide.h>

#include "generators/common/maths.h"
#include "generators/scan/exp_sum.h"

namespace sylvite::generators {

class CloseSum {
 public:
  explicit CloseSum(const Halide::Expr& first);

  [[nodiscard]] Rounded plus(const Rounded& sum, const Halide::Expr& x) const;

  // Whether the shortcut was right to take, given the sum of all the terms.
  [[nodiscard]] Halide::Expr holds(const Halide::Expr& total) const;

  [[nodiscard]] ExpSum as_exp_sum(const Rounded& total) const;

  // log(before + sum), where `sum` is that of the first few terms, and `first_sum` of just one.
  [[nodiscard]] Halide::Expr log_after(const ExpSum& before, const Halide::Expr& sum,
                                       const Halide::Expr& first_sum) const;

 private:
  Halide::Expr first_;
  Halide::Expr exponent_;
};

}  // namespace sylvite::generators
