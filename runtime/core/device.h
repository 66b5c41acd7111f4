// Where a tensor or a context is. A call's checks refuse a tensor that is not on its context's
// device.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <iosfwd>

namespace sylvite::runtime {

// Where memory is, and so which kernels can reach it.
struct Device {
  static constexpr std::int32_t kNoGpu = -1;
  std::int32_t gpu = kNoGpu;

  // Throws, naming the argument, if it is neither the CPU nor a CUDA device.
  static Device from(const char* name, sylvite_device device);

  [[nodiscard]] bool is_cuda() const { return gpu != kNoGpu; }
  bool operator==(const Device&) const = default;
};

std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace sylvite::runtime
