#include "runtime/context/context.h"

#include "runtime/blas/cblas.h"
#include "runtime/context/shared_contexts.h"
#include "runtime/core/error.h"
#include "runtime/core/sized_struct.h"
#include "runtime/cuda/gpu.h"

namespace sylvite::runtime {

namespace {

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

}  // namespace

Claim try_to_claim(std::atomic_flag& flag) {
  return Claim(flag.test_and_set(std::memory_order_acquire) ? nullptr : &flag);
}

Claim claim(sylvite_context& context) {
  Claim held = try_to_claim(context.in_use);
  if (!held) invalid("the context is in use by another call, but it serves one at a time");
  return held;
}

}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_context::sylvite_context(const sylvite_context_options& options)
    : device(Device::from("the context", options.device)),
      matmul_backend(choose_matmul_backend(options)) {
  const std::optional<Allocator> allocator = given_allocator(options);
  if (device.is_cuda()) {
    if constexpr (SYLVITE_CUDA == 0) {
      unsupported("device is ", device, ", but this library has no CUDA kernels: it was built ",
                  "with -DSYLVITE_CUDA=OFF");
    }
    gpu = std::make_unique<cuda::Gpu>(device.gpu, allocator, options.blas_library);
    return;
  }
  team.emplace(options, choose_isa(options.isa), allocator.value_or(Allocator::standard()));
  if (options.blas_library != nullptr) {
    cblas = load_cblas(options.blas_library);
  } else if (matmul_backend == MatmulBackend::blas) {
    invalid("matmul_backend is SYLVITE_MATMUL_BLAS, but blas_library is null");
  }
}

sylvite_context::~sylvite_context() = default;

void sylvite_context::release_scratch() {
  if (team) return team->release_scratch();
  gpu->release_scratch();
}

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
    if (context != nullptr && context->gpu) {
      const Claim held = claim(*context);
      context->gpu->set_stream(stream);
    } else if (stream != nullptr) {
      invalid("stream is given, but the context is for the cpu");
    }
  });
}

sylvite_status sylvite_context_synchronize(sylvite_context* context) {
  return guarded("context_synchronize", [&] {
    if (context == nullptr || !context->gpu) return;
    const Claim held = claim(*context);
    const cuda::Current current(context->gpu->context());
    context->gpu->synchronize();
  });
}

sylvite_status sylvite_context_release_scratch(sylvite_context* context) {
  return guarded("context_release_scratch", [&] {
    if (context == nullptr) return release_shared_scratch();
    const Claim held = claim(*context);
    std::optional<cuda::Current> current;
    if (context->gpu) current.emplace(context->gpu->context());
    context->release_scratch();
  });
}

const char* sylvite_context_last_kernel(const sylvite_context* context) {
  return context == nullptr ? "" : context->last_kernel;
}
