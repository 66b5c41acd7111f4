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
  const std::int64_t alignment = std::max<std::int64_t>(tensor.type.bytes(), 1);
  if ((reinterpret_cast<std::uintptr_t>(tensor.data) & (alignment - 1)) != 0) {
    invalid(tensor.name, " is ", tensor.type, ", but its data is not aligned to ", alignment,
            " bytes");
  }
}

}  // namespace

Tensor read_tensor(const char* name, const sylvite_tensor* tensor) {
  Tensor result{read_shape(name, tensor)};
  const sylvite_tensor& given = *tensor;
  const Sizes& sizes = result.sizes;
  if (given.device.type != SYLVITE_DEVICE_CPU && given.device.type != 0) {
    unsupported(name, " is on DLPack device type ", given.device.type,
                ", but only the CPU (1) is supported");
  }
  for (int d = 0; d < sizes.size(); ++d) {
    if (sizes[d] < 0) invalid(name, " has size ", sizes[d], " in dimension ", d);
    result.strides.push_back(0);
  }
  if (std::ranges::count(sizes, 0) > 0) return result;

  result.count = 1;
  double span = 0;
  for (int d = sizes.size() - 1; d >= 0; --d) {
    if (sizes[d] == 1) continue;
    result.strides[d] = given.strides != nullptr ? given.strides[d] : result.count;
    span += std::abs(static_cast<double>(result.strides[d])) * static_cast<double>(sizes[d] - 1);
    if (span > kMaxElements ||
        static_cast<double>(result.count) * static_cast<double>(sizes[d]) > kMaxElements) {
      unsupported(name, " has shape ", sizes, ", and holds or spans more than 2^56 elements");
    }
    result.count *= sizes[d];
  }
  if (given.data != nullptr) result.data = static_cast<std::byte*>(given.data) + given.byte_offset;
  check_addressable(result, given);
  return result;
}

std::optional<Tensor> read_optional_tensor(const char* name, const sylvite_tensor* tensor) {
  if (tensor == nullptr) return std::nullopt;
  return read_tensor(name, tensor);
}

}  // namespace sylvite::runtime
