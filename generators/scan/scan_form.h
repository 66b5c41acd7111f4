// What a scan sums, and what it makes of each sum. logcumsumexp and its gradient are four such
// forms, and the same CPU and CUDA pipelines run them all.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>

#include "generators/common/fields.h"

namespace sylvite::generators {

// An element is the parts of the input, and then the extra input if there is one.
struct ScanForm {
  int input_parts = 1;
  bool has_extra = false;
  int output_parts = 1;

  Fields empty;
  // Fields that a single term does not need are undefined.
  std::function<Fields(const Fields& element)> term;
  std::function<Fields(const Fields& sum, const Fields& later)> plus;
  std::function<Fields(const Fields& sum, const Fields& element)> value;

  [[nodiscard]] int fields() const { return static_cast<int>(empty.size()); }
};

// `name` is one of these, and `type` is f32 or f64.
//
//   real      x -> y
//   complex   (re x, im x) -> (re y, im y)
//   shares    x, g -> (-m, g / s), where s * exp(m) = exp(y)
//   gradient  (-m, g / s), x -> dx, when run from the other end
ScanForm scan_form(const std::string& name, Halide::Type type);

}  // namespace sylvite::generators
