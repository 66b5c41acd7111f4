// Replaces the weak defaults of Halide's runtime, so that kernels use the calling context's threads
// and memory, and never abort. The archive hides these names from any other Halide in the program.
#include <HalideRuntime.h>

#include "runtime/core/error.h"
#include "runtime/workers/worker.h"

using sylvite::runtime::Worker;

extern "C" {

void halide_error(void* user_context, const char* message) {
  if (user_context == nullptr) return;
  Worker::in_hook(user_context,
                  [&](Worker& /*worker*/) { throw sylvite::runtime::KernelRefusal(message); });
}

void* halide_malloc(void* user_context, size_t x) {
  void* memory = nullptr;
  Worker::in_hook(user_context, [&](Worker& worker) { memory = worker.scratch.acquire(x, 1); });
  return memory;
}

void halide_free(void* user_context, void* ptr) {
  static_cast<Worker*>(user_context)->scratch.release(ptr);
}

int halide_do_par_for(void* user_context, halide_task_t task, int min, int size, uint8_t* closure) {
  return Worker::in_hook(user_context, [&](Worker& leader) {
    leader.parallel_for(size, [&](Worker& worker, std::int64_t i) {
      worker.run(task, min + static_cast<int>(i), closure);
    });
  });
}

}  // extern "C"
