#include "runtime/dispatch/x86_features.h"

#include <cpuid.h>

namespace sylvite::runtime {

namespace {

struct Registers {
  unsigned eax, ebx, ecx, edx;
};

// Zeros for a leaf that the processor does not have.
Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
  Registers r{};
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
  return r;
}

[[gnu::target("xsave")]] std::uint32_t read_saved_state() {
  return static_cast<std::uint32_t>(__builtin_ia32_xgetbv(0));
}

bool has(std::uint32_t features, std::uint32_t wanted) { return (features & wanted) == wanted; }

}  // namespace

X86Features X86Features::of_this_processor() {
  const Registers first = cpuid(1);
  const Registers seventh = cpuid(7);
  return {.leaf_1_ecx = first.ecx,
          .leaf_7_ebx = seventh.ebx,
          .leaf_7_ecx = seventh.ecx,
          .leaf_7_1_eax = seventh.eax >= 1 ? cpuid(7, 1).eax : 0,
          .extended_1_ecx = cpuid(0x80000001).ecx,
          .saved_state = has(first.ecx, bit_OSXSAVE) ? read_saved_state() : 0};
}

// Halide compiles each instruction set for a whole processor: Haswell, Skylake or Zen 4. So a
// kernel may use any of that one's extensions, and a hypervisor may hide any one of them.
Isa X86Features::best_isa() const {
  constexpr std::uint32_t kAvxState = 0x06, kAvx512State = 0xe0;
  const bool avx2 = has(saved_state, kAvxState) &&
                    has(leaf_1_ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                                        bit_MOVBE | bit_AVX | bit_FMA | bit_F16C) &&
                    has(leaf_7_ebx, bit_AVX2 | bit_BMI | bit_BMI2) &&
                    has(extended_1_ecx, bit_LZCNT);
  const bool avx512 =
      has(saved_state, kAvx512State) &&
      has(leaf_7_ebx, bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  const bool dot = has(leaf_7_ebx, bit_AVX512IFMA) && has(leaf_7_1_eax, bit_AVX512BF16) &&
                   has(leaf_7_ecx, bit_AVX512VNNI | bit_AVX512VBMI | bit_AVX512VBMI2 |
                                       bit_AVX512BITALG | bit_AVX512VPOPCNTDQ | bit_GFNI);
  if (!avx2) return Isa::baseline;
  if (!avx512) return Isa::avx2;
  if (dot) return Isa::avx512_dot;
  return has(leaf_7_ecx, bit_AVX512VNNI) ? Isa::avx512_vnni : Isa::avx512;
}

Isa best_isa_of_processor() { return X86Features::of_this_processor().best_isa(); }

}  // namespace sylvite::runtime
