// A context chooses its instruction set once, when it is made. Each call then finds kernels by it.
#pragma once

#include <cstdint>

namespace sylvite::runtime {

// Each includes those before it.
enum class Isa : std::uint8_t { baseline, avx2, avx512, avx512_vnni, avx512_dot };

// VNNI alone adds no kernel to the operators that are tuned.
constexpr Isa tuned_as(Isa isa) { return isa == Isa::avx512_vnni ? Isa::avx512 : isa; }

// From a SYLVITE_ISA_* value. Throws if it is none, or if this processor cannot run it.
Isa choose_isa(std::int32_t requested);

}  // namespace sylvite::runtime
