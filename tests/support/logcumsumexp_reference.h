// logcumsumexp, one element at a time.
#pragma once

#include <cstdint>

#include "support/expected.h"
#include "support/tensor.h"

namespace sylvite_test {

struct LogcumsumexpArguments {
  Tensor input;
  std::int64_t dim = 0;
  bool reverse = false;
  bool exclusive = false;
};

Expected logcumsumexp_reference(const LogcumsumexpArguments& arguments);

// The promised accuracy, in ulps of max(|y|, 1): 4 for f32, 8 for f64 and 1 for 16 bits.
double logcumsumexp_tolerance(Dtype dtype, double y);

}  // namespace sylvite_test
