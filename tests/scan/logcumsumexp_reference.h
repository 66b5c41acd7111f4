// logcumsumexp and its gradient, one element at a time.
#pragma once

#include <cstdint>

#include "harness/tensors/expected.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

struct LogcumsumexpArguments {
  Tensor input;
  std::int64_t dim = 0;
  bool reverse = false;
  bool exclusive = false;
};

Expected logcumsumexp_reference(const LogcumsumexpArguments& arguments);
Expected logcumsumexp_backward_reference(const Tensor& grad_out,
                                         const LogcumsumexpArguments& arguments);

// The promised accuracy, in ulps of max(|y|, 1): 4 for f32, 8 for f64 and 1 for 16 bits.
double logcumsumexp_tolerance(Dtype dtype, double y);

// Throws Failure if a real result is below the one before it.
void check_never_falls(const Tensor& actual, const LogcumsumexpArguments& arguments);

// Throws Failure unless the phases are in [-pi, pi], and the exponentials agree.
void check_complex_logarithms(const Tensor& actual, const Expected& expected);

}  // namespace sylvite_test
