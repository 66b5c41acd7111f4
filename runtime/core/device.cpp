#include "runtime/core/device.h"

#include <ostream>

#include "runtime/core/error.h"

namespace sylvite::runtime {

Device Device::from(const char* name, sylvite_device device) {
  constexpr std::int32_t kDlpackPinnedHost = 3;
  constexpr std::int32_t kDlpackCudaManaged = 13;
  switch (device.type) {
    case 0:
    case SYLVITE_DEVICE_CPU:
    case kDlpackPinnedHost:
      return {};
    case SYLVITE_DEVICE_CUDA:
    case kDlpackCudaManaged:
      if (device.id < 0) invalid(name, " is on cuda:", device.id, ", but devices count from 0");
      return {device.id};
    default:
      unsupported(name, " is on DLPack device type ", device.type,
                  ", but only the CPU (1) and CUDA (2) are supported");
  }
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return device.is_cuda() ? stream << "cuda:" << device.gpu : stream << "cpu";
}

}  // namespace sylvite::runtime
