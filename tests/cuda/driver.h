// The CUDA driver, loaded at run time so that the tests start on a machine that has none.
#pragma once

#include <cuda.h>
#include <sylvite/sylvite.h>

// Calls a driver function, and throws Failure if it fails. cuda.h defines many of the names as
// macros for the versioned symbol, so they are expanded before they are looked up.
#define SYLVITE_CU(function, ...) \
  sylvite_test::call_driver<decltype(function)>(SYLVITE_QUOTED(function), __VA_ARGS__)
#define SYLVITE_QUOTED(name) #name

namespace sylvite_test {

void* driver_symbol(const char* name);
void check_driver_result(const char* name, CUresult result);

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  check_driver_result(name, reinterpret_cast<Function*>(driver_symbol(name))(arguments...));
}

int device_count();

// Makes a device's primary context current for a scope.
class OnDevice {
 public:
  explicit OnDevice(sylvite_device device);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();
};

}  // namespace sylvite_test
