#include "harness/backend.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "harness/failure.h"

namespace sylvite_test {

// Devices and libraries are looked for here, so that a wrong refusal cannot pass for a skip.
std::optional<std::string> why_unavailable(const Backend& backend) {
  if (is_cuda(backend.device)) return why_absent(backend.device);
  if (backend.blas_library != nullptr && dlopen(backend.blas_library, RTLD_LAZY) == nullptr) {
    return dlerror();
  }
  const Outcome trial = try_to_create({.threads = 1, .isa = backend.isa});
  if (trial.status == SYLVITE_UNSUPPORTED) return trial.message;
  return std::nullopt;
}

Context::Context(const Backend& backend, const sylvite_context_options& options)
    : device_(backend.device), stream_(is_cuda(device_) ? new_stream(device_) : nullptr) {
  sylvite_context_options held = options;
  held.struct_size = sizeof held;
  held.isa = backend.isa;
  held.device = backend.device;
  held.blas_library = backend.blas_library;
  held.matmul_backend = backend.matmul;
  sylvite_context* context = nullptr;
  require(succeeded(sylvite_context_create(&held, &context)));
  context_.reset(context, [outlives_it = stream_](sylvite_context* finished) {
    sylvite_context_destroy(finished);
  });
  require(succeeded(sylvite_context_set_stream(context, stream_.get())));
}

void last_task_first(void* /*state*/, std::int32_t count, void (*task)(void*, std::int32_t),
                     void* work) {
  while (count-- > 0) task(work, count);
}

Outcome try_to_create(sylvite_context_options options) {
  options.struct_size = sizeof options;
  sylvite_context* context = nullptr;
  Outcome outcome = sylvite_context_create(&options, &context);
  EXPECT_EQ(context != nullptr, outcome.status == SYLVITE_OK);
  sylvite_context_destroy(context);
  return outcome;
}

}  // namespace sylvite_test
