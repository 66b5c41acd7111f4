// The backends that every operator test runs on, and a context that is held to one.
#pragma once

#include <sylvite/sylvite.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "harness/device.h"
#include "harness/outcome.h"

namespace sylvite_test {

struct Backend {
  const char* name;
  std::int32_t isa = SYLVITE_ISA_BEST;
  sylvite_device device = {SYLVITE_DEVICE_CPU, 0};
  std::int64_t matmul = SYLVITE_MATMUL_AUTO;
  const char* blas_library = nullptr;
};

#ifdef __aarch64__
inline constexpr bool kOnArm = true;
#else
inline constexpr bool kOnArm = false;
#endif

inline constexpr Backend kBest = {"best"};
inline constexpr Backend kBaseline = {kOnArm ? "neon" : "baseline", SYLVITE_ISA_BASELINE};
inline constexpr Backend kAvx2 = {"avx2", SYLVITE_ISA_AVX2};
inline constexpr Backend kAvx512 = {"avx512", SYLVITE_ISA_AVX512};
inline constexpr Backend kAvx512Vnni = {"avx512_vnni", SYLVITE_ISA_AVX512_VNNI};
inline constexpr Backend kAvx512Dot = {"avx512_dot", SYLVITE_ISA_AVX512_DOT};
inline constexpr Backend kNeonDot = {"neon_dot", SYLVITE_ISA_NEON_DOT};
inline constexpr Backend kCuda = {
    .name = "cuda", .device = cuda(0), .matmul = SYLVITE_MATMUL_KERNELS};
inline constexpr Backend kCublas = {
    .name = "cublas", .device = cuda(0), .matmul = SYLVITE_MATMUL_BLAS};
inline constexpr Backend kCblas = {
    .name = "cblas", .matmul = SYLVITE_MATMUL_BLAS, .blas_library = "libopenblas.so.0"};

// Each list has the backends that differ for some kind of operator.
#ifdef __aarch64__
inline constexpr std::array kCpuBackends = {kBaseline, kNeonDot};
inline constexpr std::array kKernelBackends = kCpuBackends, kFmaBackends = kCpuBackends,
                            kCpuMatmulBackends = kCpuBackends, kPackedBackends = kCpuBackends;
inline constexpr std::array kMatmulBackends = {kBaseline, kNeonDot, kCblas};
#else
inline constexpr std::array kCpuBackends = {kBaseline, kAvx2, kAvx512};
inline constexpr std::array kKernelBackends = {kBaseline, kAvx2, kAvx512, kCuda};
inline constexpr std::array kFmaBackends = {kAvx2, kAvx512};
inline constexpr std::array kCpuMatmulBackends = {kBaseline, kAvx2, kAvx512, kAvx512Dot};
inline constexpr std::array kPackedBackends = {kBaseline, kAvx2, kAvx512, kAvx512Vnni, kAvx512Dot};
inline constexpr std::array kMatmulBackends = {kBaseline, kAvx2,   kAvx512, kAvx512Dot,
                                               kCuda,     kCublas, kCblas};
#endif
inline constexpr std::array kBlasBackends = {kCublas, kCblas};

// The reason, if this machine cannot run the backend.
std::optional<std::string> why_unavailable(const Backend& backend);

// Copies share one context. On CUDA it starts on a non-blocking stream of its own, where work that
// strays onto another stream is not waited for, and so shows.
class Context {
 public:
  Context() = default;  // The null context.
  explicit Context(const Backend& backend, const sylvite_context_options& options = {});

  [[nodiscard]] sylvite_context* get() const { return context_.get(); }
  [[nodiscard]] sylvite_device device() const { return device_; }
  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] std::string last_kernel() const { return sylvite_context_last_kernel(get()); }
  [[nodiscard]] bool last_kernel_has(const std::string& word) const {
    return last_kernel().find(word) != std::string::npos;
  }

 private:
  sylvite_device device_ = {SYLVITE_DEVICE_CPU, 0};
  Stream stream_;
  std::shared_ptr<sylvite_context> context_;
};

// A parallel-for with no threads. Work is split as for several, but runs the same way each time.
void last_task_first(void* state, std::int32_t count, void (*task)(void*, std::int32_t),
                     void* work);

// Creates a context, and destroys it again.
Outcome try_to_create(sylvite_context_options options);

}  // namespace sylvite_test
