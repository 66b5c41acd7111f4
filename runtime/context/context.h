// A context, and what every operator does with one before and after its own steps.
#pragma once

#include <sylvite/sylvite.h>

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>

#include "runtime/blas/blas.h"
#include "runtime/core/device.h"
#include "runtime/core/error.h"
#include "runtime/core/tensor.h"
#include "runtime/cuda/driver.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

enum class MatmulBackend : std::uint8_t {
  automatic = SYLVITE_MATMUL_AUTO,
  kernels = SYLVITE_MATMUL_KERNELS,
  blas = SYLVITE_MATMUL_BLAS
};

}  // namespace sylvite::runtime

struct sylvite_context {
  // Checks the options.
  explicit sylvite_context(const sylvite_context_options& options);
  sylvite_context(const sylvite_context&) = delete;
  sylvite_context& operator=(const sylvite_context&) = delete;
  ~sylvite_context();

  // On CUDA, this needs the device's context current.
  void release_scratch();

  sylvite::runtime::Device device;
  sylvite::runtime::MatmulBackend matmul_backend;
  const char* last_kernel = "";
  std::atomic_flag in_use;
  std::uint64_t calls = 0;

  // On the CPU.
  std::optional<sylvite::runtime::Team> team;
  std::unique_ptr<sylvite::runtime::Blas> cblas;
  // On CUDA.
  std::unique_ptr<sylvite::runtime::cuda::Gpu> gpu;
};

namespace sylvite::runtime {

// Holds a flag that says "in use", or is null if another call has it.
struct ClearFlag {
  void operator()(std::atomic_flag* flag) const { flag->clear(std::memory_order_release); }
};
using Claim = std::unique_ptr<std::atomic_flag, ClearFlag>;

// One operator call's hold on a context. A null context means the process's shared one or, while
// another thread has that, a temporary one with no threads of its own.
class Call {
 public:
  // Throws if the context is in use and, on CUDA, what an earlier call's kernel has found since.
  explicit Call(sylvite_context* context);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // If memory has run out, gives back all the context's scratch, so that the call can start again
  // as in a new context. False if it cannot, or has done so already.
  bool make_room_after(const Failure& failure);

  // Throws unless each is on the context's device.
  void check_devices(std::initializer_list<MaybeTensor> tensors) const;

  [[nodiscard]] bool on_cuda() const { return context_->device.is_cuda(); }
  [[nodiscard]] MatmulBackend matmul_backend() const { return context_->matmul_backend; }
  Worker& worker() { return *worker_; }
  void report_kernel(const char* name) { context_->last_kernel = name; }

 private:
  Claim claim_;
  std::unique_ptr<sylvite_context> temporary_;
  std::optional<cuda::Current> current_;
  sylvite_context* context_;
  Worker* worker_ = nullptr;
  bool has_made_room_ = false;
};

// The body of an operator's entry point. It calls steps(call), and once more if memory runs out. So
// an operator that works in place first takes all its scratch, and then sets the worker's
// `overwrites_input`.
template <class Steps>
sylvite_status run_operator(const char* name, sylvite_context* context, Steps steps) noexcept {
  return guarded(name, [&] {
    for (Call call(context);;) {
      try {
        return steps(call);
      } catch (const Failure& failure) {
        if (!call.make_room_after(failure)) throw;
      }
    }
  });
}

}  // namespace sylvite::runtime
