// What a scan sums, and what it makes of each sum. A generator hands a form to the algorithm of
// scan.h or blocked_scan.h, which knows nothing else of the operator.
#pragma once

#include <Halide.h>

#include <functional>
#include <optional>
#include <string>

#include "generators/common/fields.h"
#include "generators/common/maths.h"
#include "protocol/scan.h"

namespace sylvite::generators {

// A cheaper way to sum a few steps in a row, which is right for most inputs. On CUDA each thread
// tries it first. It is for a form whose elements and values are single numbers, and whose value
// depends on the sum alone. `first` is the first of those steps' elements that adds something.
struct ScanShortcut {
  using Expr = Halide::Expr;

  std::function<Expr(const Expr& element)> adds_nothing;
  std::function<Rounded(const Expr& first, const Rounded& so_far, const Expr& element)> plus;
  // Whether it was right to take, given the total of all the steps.
  std::function<Expr(const Expr& first, const Expr& total)> holds;
  std::function<Fields(const Expr& first, const Rounded& total)> as_sum;
  // The value of `before` and then `so_far`.
  std::function<Expr(const Expr& first, const Fields& before, const Expr& so_far)> value;
};

// An element is all the parts of all the operands at one step, in order.
struct ScanForm {
  const protocol::ScanDescription* description;
  Halide::Type type;  // Of the arithmetic: f32 or f64.

  // The sum of one element. It may leave fields undefined, if `plus` can do without them.
  std::function<Fields(const Fields& element)> term;
  // It must be associative, since sums are taken in segments and trees, but need not commute.
  std::function<Fields(const Fields& sum, const Fields& later)> plus;
  std::function<Fields(const Fields& sum, const Fields& element)> value;
  std::optional<ScanShortcut> shortcut;

  [[nodiscard]] int fields() const { return description->fields(); }
  [[nodiscard]] Fields empty() const {
    Fields sum;
    for (const double field : description->empty_sum) sum.push_back(constant(type, field));
    return sum;
  }
};

// How a generator finds the form that its `form` parameter names.
using FormNamed = ScanForm(const std::string& name, Halide::Type type);

}  // namespace sylvite::generators
