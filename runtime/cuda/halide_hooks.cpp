// What generated CUDA pipelines call in place of Halide's own CUDA runtime. That one would make a
// context of its own, cap kernels at 64 registers, and take a global lock for each launch.
//
// Nothing is ever copied, so a buffer's `host` simply holds its device address.
#include <HalideRuntime.h>

#include <array>
#include <atomic>
#include <utility>

#include "runtime/cuda/gpu.h"
#include "runtime/workers/worker.h"

using namespace sylvite::runtime;

extern "C" {

const halide_device_interface_t* halide_cuda_device_interface() { return nullptr; }

int halide_copy_to_device(void* /*user_context*/, halide_buffer_t* /*buf*/,
                          const halide_device_interface_t* /*device_interface*/) {
  return halide_error_code_success;
}

// Only an autoscheduled pipeline has stages of its own in device memory.
int halide_device_malloc(void* user_context, halide_buffer_t* buf,
                         const halide_device_interface_t* /*device_interface*/) {
  return Worker::in_hook(user_context, [&](Worker& worker) {
    buf->host = static_cast<uint8_t*>(worker.scratch.acquire(buf->size_in_bytes(), 1));
  });
}

int halide_device_free(void* user_context, halide_buffer_t* buf) {
  if (uint8_t* const memory = std::exchange(buf->host, nullptr)) halide_free(user_context, memory);
  return halide_error_code_success;
}

void halide_device_free_as_destructor(void* user_context, void* buf) {
  halide_device_free(user_context, static_cast<halide_buffer_t*>(buf));
}

// `state` is a global of the pipeline, and comes back to halide_cuda_run.
int halide_cuda_initialize_kernels(void* /*user_context*/, const char** state, const char* ptx,
                                   int /*size*/) {
  const std::atomic_ref shared(*state);
  if (shared.load() == nullptr) shared.store(ptx);
  return halide_error_code_success;
}

void halide_cuda_finalize_kernels(void* /*user_context*/, void* /*state*/) {}

int halide_cuda_run(void* user_context, const char* ptx, const char* entry, unsigned blocks_x,
                    unsigned blocks_y, unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                    unsigned threads_z, int shared_bytes, const size_t* sizes, void** given,
                    const int8_t* is_buffer) {
  return Worker::in_hook(user_context, [&](Worker& worker) {
    std::array<void*, 512> arguments;
    for (int i = 0; sizes[i] != 0; ++i) {
      arguments.at(i) =
          is_buffer[i] != 0 ? &static_cast<halide_buffer_t*>(given[i])->host : given[i];
    }
    worker.gpu->launch({ptx,
                        entry,
                        {blocks_x, blocks_y, blocks_z},
                        {threads_x, threads_y, threads_z},
                        shared_bytes,
                        arguments.data()});
  });
}

}  // extern "C"
