// An argument for a shape function: a type and sizes, with no data, strides or device.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <utility>

#include "harness/tensors/tensor.h"

namespace sylvite_test {

// Sizes that only a shape function takes: one that is not known, and four symbols.
inline constexpr std::int64_t kUnknown = SYLVITE_UNKNOWN_SIZE;
inline constexpr std::int64_t kP = -2;
inline constexpr std::int64_t kQ = -3;
inline constexpr std::int64_t kR = -4;
inline constexpr std::int64_t kS = INT64_MIN;

class ShapeOnly {
 public:
  ShapeOnly(Dtype dtype, Shape shape)
      : shape_(std::move(shape)),
        view_({.ndim = static_cast<std::int32_t>(shape_.size()),
               .dtype = to_api(dtype),
               .shape = shape_.data()}) {}
  explicit ShapeOnly(const Tensor& tensor) : ShapeOnly(tensor.dtype(), tensor.shape()) {}
  ShapeOnly(const ShapeOnly&) = delete;
  ShapeOnly& operator=(const ShapeOnly&) = delete;

  operator const sylvite_tensor*() const { return &view_; }

 private:
  Shape shape_;
  sylvite_tensor view_;
};

}  // namespace sylvite_test
