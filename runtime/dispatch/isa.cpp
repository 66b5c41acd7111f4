#include "runtime/dispatch/isa.h"

#include <array>

#include "runtime/core/error.h"
#include "runtime/dispatch/cpu_features.h"

namespace sylvite::runtime {

namespace {

Isa best_isa() {
  // Asked once, since in a virtual machine each question takes microseconds.
  static const Isa best = CpuFeatures::of_this_processor().best_isa();
#ifdef SYLVITE_AVX512_TILES_ON_AVX2
  if (best == Isa::avx2) return Isa::avx512_dot;
#endif
  return best;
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
