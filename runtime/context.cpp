#include "runtime/context.h"

#include <algorithm>
#include <atomic>

#include "runtime/blas/cblas.h"
#include "runtime/cuda/gpu.h"
#include "runtime/error.h"
#include "runtime/sized_struct.h"

namespace sylvite::runtime {

namespace {

sylvite_context_options with_thread_count(sylvite_context_options options) {
  constexpr int kMaxThreads = 4096;
  if (options.threads < 0 || options.threads > kMaxThreads) {
    invalid("threads is ", options.threads, ", but it must be from 0 to ", kMaxThreads);
  }
  if (options.threads == 0) options.threads = available_processors();
  return options;
}

std::optional<Allocator> given_allocator(const sylvite_context_options& options) {
  if ((options.allocate == nullptr) != (options.deallocate == nullptr)) {
    invalid("allocate and deallocate must be given together");
  }
  if (options.allocate == nullptr) return std::nullopt;
  return Allocator{options.allocate, options.deallocate, options.allocator_state};
}

MatmulBackend choose_matmul_backend(const sylvite_context_options& options) {
  if (options.matmul_backend < SYLVITE_MATMUL_AUTO ||
      options.matmul_backend > SYLVITE_MATMUL_BLAS) {
    invalid("matmul_backend is ", options.matmul_backend,
            ", but it must be one of SYLVITE_MATMUL_*");
  }
  return static_cast<MatmulBackend>(options.matmul_backend);
}

// Set while a call has the shared context, and for good once the process is exiting.
std::atomic_flag shared_context_taken;

// Stops the threads at exit or unload, unless another thread is still in a call.
struct SharedContext {
  sylvite_context* context = nullptr;
  ~SharedContext() {
    if (!shared_context_taken.test_and_set()) delete context;
  }
} shared;

}  // namespace

Call::Call(sylvite_context* context) : context_(context) {
  if (context_ == nullptr && !shared_context_taken.test_and_set(std::memory_order_acquire)) {
    try {
      if (shared.context == nullptr) shared.context = new sylvite_context({});
    } catch (...) {
      shared_context_taken.clear();
      throw;
    }
    holds_shared_ = true;
    context_ = shared.context;
  }
  if (context_ == nullptr) {
    temporary_ = std::make_unique<sylvite_context>(sylvite_context_options{.threads = 1});
    context_ = temporary_.get();
  }
  context_->last_kernel = "";
  if (context_->team) {
    worker_ = &context_->team->begin_call();
    worker_->blas = context_->cblas.get();
    return;
  }
  cuda::Gpu& gpu = *context_->gpu;
  gpu.throw_any_fault();
  current_.emplace(gpu.context());
  worker_ = &gpu.worker();
  worker_->blas = &gpu.blas();
}

void Call::check_devices(std::initializer_list<MaybeTensor> tensors) const {
  for (const MaybeTensor tensor : tensors) {
    if (tensor.get() != nullptr && tensor.get()->device != context_->device) {
      invalid(tensor.get()->name, " is on ", tensor.get()->device, ", but the context is for ",
              context_->device);
    }
  }
}

Call::~Call() {
  if (holds_shared_) shared_context_taken.clear(std::memory_order_release);
}

}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_context::sylvite_context(const sylvite_context_options& options)
    : device(Device::from("the context", options.device)),
      matmul_backend(choose_matmul_backend(options)) {
  const std::optional<Allocator> allocator = given_allocator(options);
  if (device.is_cuda()) {
    gpu = std::make_unique<cuda::Gpu>(device.gpu, allocator, options.blas_library);
    return;
  }
  team.emplace(with_thread_count(options), choose_isa(options.isa),
               allocator.value_or(Allocator::standard()));
  if (options.blas_library != nullptr) {
    cblas = load_cblas(options.blas_library);
  } else if (matmul_backend == MatmulBackend::blas) {
    invalid("matmul_backend is SYLVITE_MATMUL_BLAS, but blas_library is null");
  }
}

sylvite_context::~sylvite_context() = default;

sylvite_status sylvite_context_create(const sylvite_context_options* options,
                                      sylvite_context** context) {
  return guarded("context_create", [&] {
    required("context", context) = nullptr;
    *context = new sylvite_context(read_options(options));
  });
}

void sylvite_context_destroy(sylvite_context* context) { delete context; }

sylvite_status sylvite_context_set_stream(sylvite_context* context, void* stream) {
  return guarded("context_set_stream", [&] {
    if (context != nullptr && context->gpu) return context->gpu->set_stream(stream);
    if (stream != nullptr) invalid("stream is given, but the context is for the cpu");
  });
}

sylvite_status sylvite_context_synchronize(sylvite_context* context) {
  return guarded("context_synchronize", [&] {
    if (context == nullptr || !context->gpu) return;
    const cuda::Current current(context->gpu->context());
    context->gpu->synchronize();
  });
}

const char* sylvite_context_last_kernel(const sylvite_context* context) {
  return context == nullptr ? "" : context->last_kernel;
}
