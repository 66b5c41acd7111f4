#include "runtime/dispatch/isa.h"

#include <array>
#include <utility>

#include "runtime/core/error.h"
#include "runtime/core/processor.h"

namespace sylvite::runtime {

namespace {

Isa best_isa() {
  // Asked once, since in a virtual machine each question takes microseconds.
  static const Isa best = best_isa_of_processor();
#ifdef SYLVITE_AVX512_TILES_ON_AVX2
  if (best == Isa::avx2) return Isa::avx512_dot;
#endif
  return best;
}

}  // namespace

Isa choose_isa(std::int32_t requested) {
  // In the order of SYLVITE_ISA_*, after the first.
  constexpr std::array<std::pair<Isa, const char*>, 6> kChoices = {
      {{kOnArm ? Isa::neon : Isa::baseline, "the baseline"},
       {Isa::avx2, "AVX2"},
       {Isa::avx512, "AVX-512"},
       {Isa::avx512_dot, "AVX-512 with bf16 and VNNI"},
       {Isa::avx512_vnni, "AVX-512 with VNNI"},
       {Isa::neon_dot, "NEON with f16 and dot products"}}};
  if (requested < SYLVITE_ISA_BEST || requested > std::ssize(kChoices)) {
    invalid("isa is ", requested, ", but it must be one of SYLVITE_ISA_*");
  }
  if (requested == SYLVITE_ISA_BEST) return best_isa();
  const auto [isa, name] = kChoices.at(requested - 1);
  if (isa > best_isa() || (isa >= Isa::neon) != kOnArm) {
    unsupported("isa is ", name, ", which this processor lacks");
  }
  return isa;
}

}  // namespace sylvite::runtime
