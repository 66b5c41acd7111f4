// Before softmax writes anything, its lengths are read once, checked, and kept as int32.
#pragma once

#include "runtime/core/tensor.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

class CheckedLengths {
 public:
  // On CUDA a bad length is recorded, and becomes a negative one.
  CheckedLengths(Worker& worker, const Tensor& given, std::int64_t width);

  // With a last dimension of 1, so that it broadcasts to the input.
  [[nodiscard]] const Tensor& as_column() const { return column_; }

 private:
  Lease storage_;
  Tensor column_;
};

}  // namespace sylvite::runtime
