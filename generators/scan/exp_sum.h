// What logcumsumexp's real form carries: a sum of exponentials that neither overflows nor drifts.
// It takes one exp going in and one log coming out. Adding two sums takes neither, since they are
// rescaled only by powers of two.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/maths.h"

namespace sylvite::generators {

struct ExpSum {
  // The value is (sum - excess) * 2^exponent.
  Halide::Expr exponent;
  Halide::Expr sum;
  Halide::Expr excess;  // What rounding has added to `sum`, as in Kahan's summation.

  // The two largest arguments. They bracket the log, which settles every special value.
  Halide::Expr largest;  // NaN if any argument was.
  Halide::Expr runner_up;

  // The terms of the negative arguments alone, times 2^kSmallScale so that they stay normal. If the
  // largest argument is 0, the log is close to their sum, which `sum` has rounded away beside
  // the 1.
  static constexpr int kSmallScale = 64;
  Rounded small;

  static ExpSum of(const Halide::Expr& x);
  // From total * 2^exponent, a sum that was taken some other way. One that has a 0 for its largest
  // argument must be at least sqrt(2).
  static ExpSum of_total(const Rounded& total, const Halide::Expr& exponent,
                         const Halide::Expr& largest, const Halide::Expr& runner_up);
  static ExpSum from_fields(const std::vector<Halide::Expr>& fields);
  [[nodiscard]] std::vector<Halide::Expr> fields() const;

  [[nodiscard]] ExpSum plus(const ExpSum& later) const;
  [[nodiscard]] Halide::Expr log() const;
  // That, without regard to special values. It reads neither `runner_up` nor any excess.
  [[nodiscard]] Halide::Expr estimate() const;
};

}  // namespace sylvite::generators
