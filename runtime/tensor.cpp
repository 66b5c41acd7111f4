#include "runtime/tensor.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"

namespace sylvite::runtime {

namespace {

// Far beyond any memory, and low enough that sums of a few byte offsets fit int64.
constexpr double kMaxElements = 0x1p56;

void check_addressable(const Tensor& tensor, const sylvite_tensor& given) {
  if (given.data == nullptr) invalid(tensor.name, " has shape ", tensor.sizes, " and null data");
  // A type that no operator takes is refused later, by name.
  const std::int64_t alignment = std::max<std::int64_t>(tensor.type.part().bytes(), 1);
  if ((reinterpret_cast<std::uintptr_t>(tensor.data) & (alignment - 1)) != 0) {
    invalid(tensor.name, " is ", tensor.type, ", but its data is not aligned to ", alignment,
            " bytes");
  }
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
    if (span > kMaxElements ||
        static_cast<double>(count) * static_cast<double>(sizes[d]) > kMaxElements) {
      unsupported(name, " has shape ", sizes, ", and holds or spans more than 2^56 elements");
    }
    count *= sizes[d];
  }
  if (given.data != nullptr) data = static_cast<std::byte*>(given.data) + given.byte_offset;
  check_addressable(*this, given);
}

}  // namespace sylvite::runtime
