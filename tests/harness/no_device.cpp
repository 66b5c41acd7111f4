// Stands in for cuda/device.cpp without the CUDA toolkit. Tests that need a device then skip.
#include "harness/device.h"
#include "harness/failure.h"

namespace sylvite_test {

constexpr const char* kReason = "the tests were built without the CUDA toolkit";

std::optional<std::string> why_absent(sylvite_device) { return kReason; }

DeviceMemory allocate_on(sylvite_device, std::size_t) { throw Failure(kReason); }
DeviceMemory allocate_mapped_to(sylvite_device, std::size_t) { throw Failure(kReason); }
Stream new_stream(sylvite_device) { throw Failure(kReason); }
void wait_for(sylvite_device, const Stream&) { throw Failure(kReason); }
void copy_bytes(sylvite_device, std::byte*, const std::byte*, std::size_t) {
  throw Failure(kReason);
}

}  // namespace sylvite_test
