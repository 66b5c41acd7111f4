#include "harness/device.h"

#include <gtest/gtest.h>

#include "cuda/driver.h"
#include "harness/failure.h"

namespace sylvite_test {
namespace {

CUdeviceptr address_of(const std::byte* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace

std::optional<std::string> why_absent(sylvite_device device) try {
  if (device.id < device_count()) return std::nullopt;
  return "there is no CUDA device " + std::to_string(device.id);
} catch (const Failure& failure) {
  return failure.what();
}

DeviceMemory allocate_on(sylvite_device device, std::size_t bytes) {
  const OnDevice scope(device);
  CUdeviceptr address = 0;
  SYLVITE_CU(cuMemAlloc, &address, bytes);
  return {reinterpret_cast<std::byte*>(address), [device](std::byte* memory) {
            const OnDevice scope(device);
            EXPECT_NO_THROW(SYLVITE_CU(cuMemFree, address_of(memory)));
          }};
}

DeviceMemory allocate_mapped_to(sylvite_device device, std::size_t bytes) {
  const OnDevice scope(device);
  void* address = nullptr;
  SYLVITE_CU(cuMemHostAlloc, &address, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
  return {static_cast<std::byte*>(address), [device](std::byte* memory) {
            const OnDevice scope(device);
            EXPECT_NO_THROW(SYLVITE_CU(cuMemFreeHost, memory));
          }};
}

Stream new_stream(sylvite_device device) {
  const OnDevice scope(device);
  CUstream stream = nullptr;
  SYLVITE_CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return {stream,
          [](CUstream finished) { EXPECT_NO_THROW(SYLVITE_CU(cuStreamDestroy, finished)); }};
}

void wait_for(sylvite_device device, const Stream& stream) {
  const OnDevice scope(device);
  SYLVITE_CU(cuStreamSynchronize, stream.get());
}

void copy_bytes(sylvite_device device, std::byte* to, const std::byte* from, std::size_t count) {
  const OnDevice scope(device);
  SYLVITE_CU(cuMemcpy, address_of(to), address_of(from), count);
  wait_for(device, nullptr);
}

}  // namespace sylvite_test
