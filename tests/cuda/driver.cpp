#include "cuda/driver.h"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>

#include "harness/failure.h"

namespace sylvite_test {
namespace {

// Retained for good: a card takes long to set one up again.
CUcontext primary_context(int device) {
  static std::mutex mutex;
  static std::map<int, CUcontext> retained;
  const std::scoped_lock lock(mutex);
  CUcontext& context = retained[device];
  if (context == nullptr && device < device_count()) {
    SYLVITE_CU(cuDevicePrimaryCtxRetain, &context, device);
  }
  return context;
}

}  // namespace

void* driver_symbol(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) throw Failure("no CUDA driver (libcuda.so.1) is installed");
  void* symbol = dlsym(driver, name);
  if (symbol == nullptr) throw Failure(dlerror());
  return symbol;
}

void check_driver_result(const char* name, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* error = nullptr;
  SYLVITE_CU(cuGetErrorName, result, &error);
  throw Failure(std::string(name) + " gave " + error);
}

int device_count() {
  int count = 0;
  SYLVITE_CU(cuInit, 0);
  SYLVITE_CU(cuDeviceGetCount, &count);
  return count;
}

OnDevice::OnDevice(sylvite_device device) {
  SYLVITE_CU(cuCtxPushCurrent, primary_context(device.id));
}

OnDevice::~OnDevice() {
  CUcontext popped = nullptr;
  SYLVITE_CU(cuCtxPopCurrent, &popped);
}

}  // namespace sylvite_test
