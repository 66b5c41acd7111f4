// A tensor of any type and strides in fenced, poisoned storage. Copies share their elements.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "harness/tensors/dtype.h"
#include "harness/tensors/layout.h"
#include "harness/tensors/storage.h"

namespace sylvite_test {

// Elements in row-major order, a complex one as its real and imaginary parts. A double holds every
// value that the tests use.
using Values = std::vector<double>;
using Bytes = std::vector<std::byte>;

class Tensor {
 public:
  // Row-major, which the library is told by null strides.
  Tensor(Dtype dtype, const Shape& shape);
  Tensor(Dtype dtype, const Shape& shape, Layout layout, Fence fence = Fence::after);
  static Tensor strided(Dtype dtype, const Shape& shape, const Strides& strides,
                        Fence fence = Fence::after);
  static Tensor vector(Dtype dtype, const Values& values);

  Tensor& assign(const Values& values);
  Tensor& fill(double value);
  void assign_bytes(const Bytes& bytes) const;

  // Views of the same storage.
  [[nodiscard]] Tensor slice(std::size_t dim, std::int64_t begin, std::int64_t end) const;
  [[nodiscard]] Tensor as_strided(const Shape& shape, const Strides& strides) const;
  [[nodiscard]] Tensor as_vector_of(Dtype dtype) const;  // The bytes of a dense tensor.

  // A new tensor's layout, `bytes` into the storage of one that has room for it.
  [[nodiscard]] Tensor moved_into(const Tensor& other, std::size_t bytes) const;

  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return element_count(shape_); }
  [[nodiscard]] std::int64_t part_count() const { return size() * (is_complex(dtype_) ? 2 : 1); }
  [[nodiscard]] const Storage& storage() const { return *storage_; }

  [[nodiscard]] std::vector<std::byte*> elements() const;
  [[nodiscard]] std::vector<std::byte*> parts() const;
  [[nodiscard]] Values values() const;
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] std::string describe() const;

  // Points into this object. Data is null if there are no elements.
  [[nodiscard]] sylvite_tensor view() const;

 private:
  Tensor() = default;

  Dtype dtype_ = f32;
  Shape shape_;
  Strides strides_;
  bool null_strides_ = false;
  std::size_t first_byte_ = 0;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace sylvite_test
