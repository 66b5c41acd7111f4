#include "harness/tensors/tensor.h"

#include <algorithm>
#include <stdexcept>

namespace sylvite_test {

Tensor::Tensor(Dtype dtype, const Shape& shape) : Tensor(dtype, shape, Layout::row_major) {
  null_strides_ = true;
}

Tensor::Tensor(Dtype dtype, const Shape& shape, Layout layout, Fence fence)
    : Tensor(strided(dtype, shape, strides_for(shape, layout), fence)) {}

Tensor Tensor::strided(Dtype dtype, const Shape& shape, const Strides& strides, Fence fence) {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    (strides[dim] < 0 ? lowest : highest) += (shape[dim] - 1) * strides[dim];
  }
  const std::size_t span = element_count(shape) == 0 ? 0 : highest - lowest + 1;

  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.first_byte_ = -lowest * size_of(dtype);
  tensor.storage_ = std::make_shared<const Storage>(span * size_of(dtype), fence);
  return tensor.as_strided(shape, strides);
}

Tensor Tensor::vector(Dtype dtype, const Values& values) {
  return Tensor(dtype, {std::ssize(values) / (is_complex(dtype) ? 2 : 1)}).assign(values);
}

Tensor& Tensor::assign(const Values& values) {
  if (std::ssize(values) != part_count()) {
    throw std::invalid_argument(std::to_string(values.size()) + " values for " + describe());
  }
  auto value = values.begin();
  for (std::byte* part : parts()) store(dtype_, part, *value++);
  return *this;
}

Tensor& Tensor::fill(double value) { return assign(Values(part_count(), value)); }

void Tensor::assign_bytes(const Bytes& bytes) const {
  const std::byte* next = bytes.data();
  for (std::byte* element : elements()) {
    next = std::ranges::copy_n(next, size_of(dtype_), element).in;
  }
}

Tensor Tensor::slice(std::size_t dim, std::int64_t begin, std::int64_t end) const {
  Tensor part = as_strided(shape_, strides_);
  part.shape_[dim] = end - begin;
  part.first_byte_ += begin * strides_[dim] * size_of(dtype_);
  return part;
}

Tensor Tensor::as_strided(const Shape& shape, const Strides& strides) const {
  Tensor other = *this;
  other.shape_ = shape;
  other.strides_ = strides;
  other.null_strides_ = false;
  return other;
}

Tensor Tensor::as_vector_of(Dtype dtype) const {
  Tensor other =
      as_strided({static_cast<std::int64_t>(size() * size_of(dtype_) / size_of(dtype))}, {1});
  other.dtype_ = dtype;
  return other;
}

Tensor Tensor::moved_into(const Tensor& other, std::size_t bytes) const {
  Tensor moved = *this;
  moved.storage_ = other.storage_;
  moved.first_byte_ += bytes;
  return moved;
}

std::vector<std::byte*> Tensor::elements() const {
  const std::size_t element_size = size_of(dtype_);
  std::vector<std::byte*> addresses;
  addresses.reserve(size());
  for (const std::int64_t offset : element_offsets(shape_, strides_)) {
    addresses.push_back(storage_->at(first_byte_ + offset * element_size));
  }
  return addresses;
}

std::vector<std::byte*> Tensor::parts() const {
  if (!is_complex(dtype_)) return elements();
  std::vector<std::byte*> addresses;
  for (std::byte* element : elements()) {
    addresses.insert(addresses.end(), {element, element + size_of(part_of(dtype_))});
  }
  return addresses;
}

Values Tensor::values() const {
  Values result;
  result.reserve(part_count());
  for (const std::byte* part : parts()) result.push_back(load(dtype_, part));
  return result;
}

Bytes Tensor::bytes() const {
  const std::size_t element_size = size_of(dtype_);
  Bytes result;
  for (const std::byte* element : elements()) {
    result.insert(result.end(), element, element + element_size);
  }
  return result;
}

std::string Tensor::describe() const {
  return name_of(dtype_) + " " + to_string(shape_) +
         (null_strides_ ? "" : " with strides " + to_string(strides_));
}

sylvite_tensor Tensor::view() const {
  const bool empty = size() == 0;
  return {.data = empty ? nullptr : storage_->data(),
          .device = {SYLVITE_DEVICE_CPU, 0},
          .ndim = static_cast<std::int32_t>(shape_.size()),
          .dtype = to_api(dtype_),
          .shape = shape_.data(),
          .strides = null_strides_ ? nullptr : strides_.data(),
          .byte_offset = empty ? 0 : first_byte_};
}

}  // namespace sylvite_test
