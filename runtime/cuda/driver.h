// Every step of a call on CUDA ends here. The part of CUDA's driver API that Sylvite uses, declared
// here so that building needs no toolkit. The names are the ones that cuda.h expands to;
// cuGetProcAddress would return newer signatures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/core/shared_library.h"

namespace sylvite::runtime::cuda {

using Result = int;
using Handle = void*;  // A context, module, function, stream or event.

struct Driver {
  SharedLibrary library{"libcuda.so.1", "the CUDA driver could not be loaded"};

  Result (*init)(unsigned flags) = library["cuInit"];
  Result (*error_string)(Result, const char**) = library["cuGetErrorString"];
  Result (*device_count)(int*) = library["cuDeviceGetCount"];
  Result (*device_get)(int* device, int ordinal) = library["cuDeviceGet"];
  Result (*device_attribute)(int* value, int attribute,
                             int device) = library["cuDeviceGetAttribute"];
  Result (*primary_retain)(Handle*, int device) = library["cuDevicePrimaryCtxRetain"];
  Result (*primary_release)(int device) = library["cuDevicePrimaryCtxRelease_v2"];
  Result (*context_push)(Handle) = library["cuCtxPushCurrent_v2"];
  Result (*context_pop)(Handle*) = library["cuCtxPopCurrent_v2"];
  Result (*context_synchronize)() = library["cuCtxSynchronize"];
  Result (*stream_synchronize)(Handle) = library["cuStreamSynchronize"];
  Result (*capture_info)(Handle stream, int* status, std::uint64_t* id, Handle* graph, void* nodes,
                         std::size_t* count) = library["cuStreamGetCaptureInfo_v2"];
  Result (*event_create)(Handle*, unsigned flags) = library["cuEventCreate"];
  Result (*event_destroy)(Handle) = library["cuEventDestroy_v2"];
  Result (*event_record)(Handle event, Handle stream) = library["cuEventRecord"];
  Result (*event_query)(Handle) = library["cuEventQuery"];
  Result (*event_synchronize)(Handle) = library["cuEventSynchronize"];
  Result (*exchange_capture_mode)(int*) = library["cuThreadExchangeStreamCaptureMode"];
  Result (*allocate)(void**, std::size_t) = library["cuMemAlloc_v2"];
  Result (*free)(void*) = library["cuMemFree_v2"];
  Result (*allocate_host)(void**, std::size_t, unsigned flags) = library["cuMemHostAlloc"];
  Result (*host_on_device)(void**, void* host,
                           unsigned flags) = library["cuMemHostGetDevicePointer_v2"];
  Result (*free_host)(void*) = library["cuMemFreeHost"];
  Result (*module_load)(Handle*, const void* ptx) = library["cuModuleLoadData"];
  Result (*module_unload)(Handle) = library["cuModuleUnload"];
  Result (*module_function)(Handle*, Handle module, const char*) = library["cuModuleGetFunction"];
  Result (*function_attribute)(Handle, int attribute, int value) = library["cuFuncSetAttribute"];
  Result (*launch)(Handle function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned shared_bytes, Handle stream, void** arguments,
                   void** extra) = library["cuLaunchKernel"];
};

inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kWouldJoinCapture = 906;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kMaxDynamicSharedBytes = 8;
inline constexpr int kCaptureModeRelaxed = 2;
inline constexpr std::uintptr_t kPerThreadStream = 2;
inline constexpr unsigned kHostMappedToDevice = 2;

// Loads and starts the driver on first use. Throws if there is none, or it has no device.
const Driver& driver();

// Throws unless `result` is success. `doing` completes "could not ...".
void check(Result result, const char* doing);

// If work that is queued on this stream would go into a graph, the number of that capture.
std::optional<std::uint64_t> capture_on(Handle stream);

// Makes a context current for one scope, and then restores the caller's.
class Current {
 public:
  explicit Current(Handle context);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();
};

// For one scope, lets this thread allocate, free and load modules while some stream is being
// captured.
class OutsideCapture {
 public:
  OutsideCapture() { driver().exchange_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver().exchange_capture_mode(&mode_); }

 private:
  int mode_ = kCaptureModeRelaxed;
};

}  // namespace sylvite::runtime::cuda
