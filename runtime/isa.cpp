#include "runtime/isa.h"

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
  return Isa::avx512;
#else
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
#endif
}

}  // namespace

Isa choose_isa(std::int32_t requested) {
  if (requested < SYLVITE_ISA_BEST || requested > SYLVITE_ISA_AVX512) {
    invalid("isa is ", requested, ", but it must be one of SYLVITE_ISA_*");
  }
  const Isa best = best_isa();
  if (requested == SYLVITE_ISA_BEST) return best;
  const auto isa = static_cast<Isa>(requested);
  if (isa > best) {
    unsupported("isa is ", isa == Isa::avx2 ? "AVX2" : "AVX-512", ", which this processor lacks");
  }
  return isa;
}

}  // namespace sylvite::runtime
