// DLPack's C exchange API, through which a framework describes a tensor in nanoseconds, where a
// call of `__dlpack__` takes microseconds.
#pragma once

#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <cstdint>

namespace sylvite::python {

namespace nb = nanobind;

// Managed memory is a device's, as in the C API.
constexpr bool is_cuda(sylvite_device device) {
  constexpr std::int32_t kDlpackCudaManaged = 13;
  return device.type == SYLVITE_DEVICE_CUDA || device.type == kDlpackCudaManaged;
}

// Laid out as DLPackExchangeAPI. Each function returns 0, or else sets a Python error.
struct Exchange {
  std::uint32_t major_version, minor_version;
  const Exchange* older;
  void* unused[3];
  int (*describe)(void* object, sylvite_tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);

  // Null if the type has none that serves.
  static const Exchange* of(nb::handle type) {
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
    const auto* api = static_cast<const Exchange*>(nb::borrow<nb::capsule>(capsule).data());
    while (api != nullptr && api->major_version != 1) api = api->older;
    return api != nullptr && api->describe != nullptr ? api : nullptr;
  }
};

}  // namespace sylvite::python
