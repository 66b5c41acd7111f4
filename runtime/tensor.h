// A caller's tensor, checked: every size is a number, and every element has an address.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>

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

  std::byte* data = nullptr;
  Sizes strides;  // In elements. 0 where the size is 1, and throughout an empty tensor.
  std::int64_t count = 0;

  [[nodiscard]] bool empty() const { return count == 0; }
  [[nodiscard]] Elements elements() const { return {data, type}; }
};

}  // namespace sylvite::runtime
