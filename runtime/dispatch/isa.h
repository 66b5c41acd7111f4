// A context chooses its instruction set once, when it is made. Each call then finds kernels by it.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>

namespace sylvite::runtime {

// Each includes those before it.
enum class Isa : std::uint8_t {
  baseline = SYLVITE_ISA_BASELINE,
  avx2 = SYLVITE_ISA_AVX2,
  avx512 = SYLVITE_ISA_AVX512,
  avx512_dot = SYLVITE_ISA_AVX512_DOT
};

// From a SYLVITE_ISA_* value. Throws if it is none, or if this processor cannot run it.
Isa choose_isa(std::int32_t requested);

}  // namespace sylvite::runtime
