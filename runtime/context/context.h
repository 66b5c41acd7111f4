// A context: the threads, scratch and libraries that one call at a time may use.
#pragma once

#include <sylvite/sylvite.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/blas/blas.h"
#include "runtime/core/device.h"
#include "runtime/core/error.h"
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

Claim try_to_claim(std::atomic_flag& flag);
// Throws if the context is in use.
Claim claim(sylvite_context& context);

}  // namespace sylvite::runtime
