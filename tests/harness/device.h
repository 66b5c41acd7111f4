// What the operator tests need of a CUDA device. cuda/device.cpp provides it where the toolkit is
// installed, and no_device.cpp elsewhere. None of it leaves a CUDA context current.
#pragma once

#include <sylvite/sylvite.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

struct CUstream_st;

namespace sylvite_test {

using DeviceMemory = std::shared_ptr<std::byte>;
using Stream = std::shared_ptr<CUstream_st>;

constexpr sylvite_device cuda(std::int32_t id) { return {SYLVITE_DEVICE_CUDA, id}; }
constexpr bool is_cuda(sylvite_device device) { return device.type == SYLVITE_DEVICE_CUDA; }

// Whether the driver is cuda-sim, which interprets kernels on the CPU.
inline bool is_simulated() { return std::getenv("CUDA_SIM") != nullptr; }

std::optional<std::string> why_absent(sylvite_device device);

DeviceMemory allocate_on(sylvite_device device, std::size_t bytes);
// Host memory that the device reaches at the same address.
DeviceMemory allocate_mapped_to(sylvite_device device, std::size_t bytes);
Stream new_stream(sylvite_device device);  // Non-blocking.
void wait_for(sylvite_device device, const Stream& stream);

// In either direction. It has landed on return, and waits for no non-blocking stream.
void copy_bytes(sylvite_device device, std::byte* to, const std::byte* from, std::size_t count);

}  // namespace sylvite_test
