// A context chooses its instruction set once, when it is made. Each call then finds kernels by it.
#pragma once

#include <cstdint>

namespace sylvite::runtime {

// x86-64's, and then AArch64's. Within either, each includes those before it. An archive has the
// kernels of only one.
enum class Isa : std::uint8_t { baseline, avx2, avx512, avx512_vnni, avx512_dot, neon, neon_dot };

constexpr bool has_fma(Isa isa) { return isa != Isa::baseline; }
constexpr bool has_f16_casts(Isa isa) { return isa != Isa::baseline && isa != Isa::neon; }
constexpr bool has_avx512(Isa isa) { return isa >= Isa::avx512 && isa <= Isa::avx512_dot; }
constexpr bool has_bf16_dots(Isa isa) { return isa == Isa::avx512_dot; }
// On Arm, groups of four are used even without the dot-product instructions.
constexpr bool takes_int8_in_fours(Isa isa) { return isa >= Isa::avx512_vnni; }

// VNNI alone adds no kernel to the operators that are tuned.
constexpr Isa tuned_as(Isa isa) { return isa == Isa::avx512_vnni ? Isa::avx512 : isa; }

Isa best_isa_of_processor();

// From a SYLVITE_ISA_* value. Throws if it is none, or if this processor cannot run it.
Isa choose_isa(std::int32_t requested);

}  // namespace sylvite::runtime
