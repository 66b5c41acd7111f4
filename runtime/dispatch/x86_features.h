// The first context to be made asks this. Which kernels a processor can run, from what it says of
// itself. The compiler's own test would not do: GCC's finds no feature at all on a processor from a
// vendor other than Intel and AMD.
#pragma once

#include <cstdint>

#include "runtime/dispatch/isa.h"

namespace sylvite::runtime {

// The registers of CPUID that hold the features in question, by leaf and subleaf.
struct X86Features {
  std::uint32_t leaf_1_ecx, leaf_7_ebx, leaf_7_ecx, leaf_7_1_eax, extended_1_ecx;
  std::uint32_t saved_state;  // XCR0: the registers that the operating system keeps for a thread.

  static X86Features of_this_processor();
  [[nodiscard]] Isa best_isa() const;
};

}  // namespace sylvite::runtime
