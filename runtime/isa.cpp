#include "runtime/isa.h"

#include <array>

#include "runtime/error.h"

namespace sylvite::runtime {

namespace {

// These checks include the operating system's support, which Halide's own dispatch leaves out.
Isa best_isa() {
  __builtin_cpu_init();
  // Halide compiles AVX2 for Haswell, and so also uses BMI2. Every such processor has F16C.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return Isa::baseline;
  }
#ifdef SYLVITE_AVX512_TILES_ON_AVX2
  return Isa::avx512_dot;
#else
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  // Halide compiles the dot products for Zen 4, and so may use the rest of its extensions too.
  const bool dot = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni") &&
                   __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
                   __builtin_cpu_supports("avx512ifma") && __builtin_cpu_supports("avx512bitalg") &&
                   __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("gfni");
  if (!avx512) return Isa::avx2;
  return dot ? Isa::avx512_dot : Isa::avx512;
#endif
}

}  // namespace

Isa choose_isa(std::int32_t requested) {
  if (requested < SYLVITE_ISA_BEST || requested > SYLVITE_ISA_AVX512_DOT) {
    invalid("isa is ", requested, ", but it must be one of SYLVITE_ISA_*");
  }
  const Isa best = best_isa();
  if (requested == SYLVITE_ISA_BEST) return best;
  const auto isa = static_cast<Isa>(requested);
  if (isa > best) {
    constexpr std::array kNames = {"AVX2", "AVX-512", "AVX-512 with bf16 and VNNI"};
    unsupported("isa is ", kNames.at(requested - SYLVITE_ISA_AVX2), ", which this processor lacks");
  }
  return isa;
}

}  // namespace sylvite::runtime
