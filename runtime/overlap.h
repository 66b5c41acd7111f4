#pragma once

#include <initializer_list>
#include <optional>

#include "runtime/tensor.h"

namespace sylvite::runtime {

// A tensor argument that may be absent.
class MaybeTensor {
 public:
  MaybeTensor(const Tensor& tensor) : tensor_(&tensor) {}
  MaybeTensor(const std::optional<Tensor>& tensor) : tensor_(tensor ? &*tensor : nullptr) {}
  [[nodiscard]] const Tensor* get() const { return tensor_; }

 private:
  const Tensor* tensor_;
};

// Throws if an output overlaps itself, another output or an input. Slices of one dense array are
// judged exactly; layouts that interleave more strangely may be refused though they are disjoint.
void check_disjoint(std::initializer_list<MaybeTensor> outputs,
                    std::initializer_list<MaybeTensor> inputs);

}  // namespace sylvite::runtime
