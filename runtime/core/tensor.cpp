#include "runtime/core/tensor.h"

#include <algorithm>
#include <cmath>

#include "runtime/core/error.h"

namespace sylvite::runtime {

namespace {

std::byte* first_element(const Shape& shape, const sylvite_tensor& given) {
  if (given.data == nullptr) invalid(shape.name, " has shape ", shape.sizes, " and null data");
  // No process has memory that high, and below it no element's address overflows.
  constexpr std::uint64_t kHighest = std::uint64_t{1} << 62;
  const auto address = reinterpret_cast<std::uintptr_t>(given.data);
  if (address > kHighest || given.byte_offset > kHighest - address) {
    invalid(shape.name, " has data ", given.data, " and byte_offset ", given.byte_offset,
            ", but their sum is no address");
  }
  // A type that no operator takes is refused later, by name.
  const std::int64_t alignment = std::max<std::int64_t>(shape.type.part().bytes(), 1);
  if (((address + given.byte_offset) & (alignment - 1)) != 0) {
    invalid(shape.name, " is ", shape.type, ", but its data is not aligned to ", alignment,
            " bytes");
  }
  return static_cast<std::byte*>(given.data) + given.byte_offset;
}

}  // namespace

Tensor::Tensor(const char* name, Elements first, const Sizes& sizes, const Sizes& strides)
    : Shape(name, first.type, sizes), data(first.data), strides(strides), count(1) {
  for (const std::int64_t size : sizes) count *= size;
  for (int d = 0; d < rank(); ++d) {
    if (sizes[d] == 1 || empty()) this->strides[d] = 0;
  }
  if (empty()) data = nullptr;
}

Tensor::Tensor(const char* name, const sylvite_tensor* tensor) : Shape(name, tensor) {
  const sylvite_tensor& given = *tensor;
  device = Device::from(name, given.device);
  for (int d = 0; d < sizes.size(); ++d) {
    if (sizes[d] < 0) invalid(name, " has size ", sizes[d], " in dimension ", d);
    strides.push_back(0);
  }
  if (std::ranges::count(sizes, 0) > 0) return;

  count = 1;
  double span = 0;
  for (int d = sizes.size() - 1; d >= 0; --d) {
    if (sizes[d] == 1) continue;
    strides[d] = given.strides != nullptr ? given.strides[d] : count;
    span += std::abs(static_cast<double>(strides[d])) * static_cast<double>(sizes[d] - 1);
    count *= sizes[d];
  }
  if (span > kMaxElements) {
    unsupported(name, " has shape ", sizes, " and strides ", strides,
                ", but the limit on what it spans is 2^56 elements");
  }
  data = first_element(*this, given);
}

}  // namespace sylvite::runtime
