// What a caller's tensor becomes at the start of a call. It is checked: every size is a number, and
// every element has an address.
#pragma once

#include <sylvite/sylvite.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/core/device.h"
#include "runtime/core/shape.h"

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

template <std::size_t N>
std::array<Elements, N> operator+(std::array<Elements, N> tensors,
                                  const std::array<std::int64_t, N>& offsets) {
  for (std::size_t t = 0; t < N; ++t) tensors[t] = tensors[t] + offsets[t];
  return tensors;
}

struct Tensor : Shape {
  Tensor(const char* name, const sylvite_tensor* tensor);
  // The runtime's own view of some memory. Its device is not set.
  Tensor(const char* name, Elements first, const Sizes& sizes, const Sizes& strides);

  Device device;
  std::byte* data = nullptr;
  Sizes strides;  // In elements. 0 where the size is 1, and throughout an empty tensor.
  std::int64_t count = 0;

  [[nodiscard]] bool empty() const { return count == 0; }
  [[nodiscard]] Elements elements() const { return {data, type}; }
  // Along dimension `d` of a tensor of `whole_rank` dimensions, to which this one broadcasts.
  [[nodiscard]] std::int64_t stride_as_part_of(int whole_rank, int d) const {
    const int own = d - (whole_rank - rank());
    return own < 0 ? 0 : strides[own];
  }
};

// A tensor argument that may be absent.
class MaybeTensor {
 public:
  MaybeTensor() = default;
  MaybeTensor(const Tensor& tensor) : tensor_(&tensor) {}
  MaybeTensor(const std::optional<Tensor>& tensor) : tensor_(tensor ? &*tensor : nullptr) {}
  [[nodiscard]] const Tensor* get() const { return tensor_; }

 private:
  const Tensor* tensor_ = nullptr;
};

}  // namespace sylvite::runtime
