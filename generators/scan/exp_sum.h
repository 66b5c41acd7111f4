// What logcumsumexp's real form carries: a sum of exponentials that neither overflows nor drifts.
// It takes one exp going in and one log coming out. Adding two sums takes neither, since they are
// rescaled only by powers of two.
#pragma once

#include <Halide.h>

#include <vector>

namespace sylvite::generators {

struct ExpSum {
  // The value is (sum - excess) * 2^exponent.
  Halide::Expr exponent;
  Halide::Expr sum;
  Halide::Expr excess;  // What rounding has added to `sum`, as in Kahan's summation.

  // The two largest arguments. They bracket the log, which settles every special value.
  Halide::Expr largest;  // NaN if any argument was.
  Halide::Expr runner_up;

  static ExpSum of(const Halide::Expr& x);
  static ExpSum from_fields(const std::vector<Halide::Expr>& fields);
  [[nodiscard]] std::vector<Halide::Expr> fields() const;

  [[nodiscard]] ExpSum plus(const ExpSum& later) const;
  [[nodiscard]] Halide::Expr log() const;
};

}  // namespace sylvite::generators
