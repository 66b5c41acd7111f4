// Which kernels an AArch64 processor can run, as Linux tells each process.
#include <sys/auxv.h>

#include "runtime/dispatch/isa.h"

namespace sylvite::runtime {

Isa best_isa_of_processor() {
  // HWCAP_FPHP, HWCAP_ASIMDHP and HWCAP_ASIMDDP, which an x86 linter's headers lack.
  constexpr unsigned long kWanted = 1U << 9 | 1U << 10 | 1U << 20;
  return (getauxval(AT_HWCAP) & kWanted) == kWanted ? Isa::neon_dot : Isa::neon;
}

}  // namespace sylvite::runtime
