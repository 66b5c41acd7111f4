// An argument for a shape function: a type and sizes, with no data, strides or device.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <list>
#include <optional>
#include <utility>

#include "support/tensor.h"

namespace sylvite_test {

class ShapeOnly {
 public:
  ShapeOnly(Dtype dtype, Shape shape)
      : shape_(std::move(shape)),
        view_({.ndim = static_cast<std::int32_t>(shape_.size()),
               .dtype = to_api(dtype),
               .shape = shape_.data()}) {}
  explicit ShapeOnly(const std::optional<Tensor>& tensor)
      : ShapeOnly(tensor ? tensor->dtype() : f32, tensor ? tensor->shape() : Shape()) {
    absent_ = !tensor;
  }
  ShapeOnly(const ShapeOnly&) = delete;
  ShapeOnly& operator=(const ShapeOnly&) = delete;

  operator const sylvite_tensor*() const { return absent_ ? nullptr : &view_; }

 private:
  Shape shape_;
  sylvite_tensor view_;
  bool absent_ = false;
};

// Hands out such arguments as Call hands out real ones.
class ShapesOnly {
 public:
  const sylvite_tensor* input(const std::optional<Tensor>& tensor) {
    return arguments_.emplace_back(tensor);
  }

 private:
  std::list<ShapeOnly> arguments_;
};

}  // namespace sylvite_test
