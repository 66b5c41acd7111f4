// A caller's tensor, checked: every size is a number, and every element has an address.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/device.h"
#include "runtime/shape.h"

namespace sylvite::runtime {

// Where a tensor, or some part of one, begins.
struct Elements {
  std::byte* data;
  DType type;

  Elements operator+(std::int64_t count) const { return {data + count * type.bytes(), type}; }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

struct Tensor : Shape {
  Tensor(const char* name, const sylvite_tensor* tensor);

  Device device;
  std::byte* data = nullptr;
  Sizes strides;  // In elements. 0 where the size is 1, and throughout an empty tensor.
  std::int64_t count = 0;

  [[nodiscard]] bool empty() const { return count == 0; }
  [[nodiscard]] Elements elements() const { return {data, type}; }
};

// A tensor argument that may be absent.
class MaybeTensor {
 public:
  MaybeTensor(const Tensor& tensor) : tensor_(&tensor) {}
  MaybeTensor(const std::optional<Tensor>& tensor) : tensor_(tensor ? &*tensor : nullptr) {}
  [[nodiscard]] const Tensor* get() const { return tensor_; }

 private:
  const Tensor* tensor_;
};

}  // namespace sylvite::runtime
