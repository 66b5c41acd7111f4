// Around every call, and on every thread that helps with one, this sets the floating-point mode
// that the kernels were written for.
#pragma once

#include <xmmintrin.h>

namespace sylvite::runtime {

// For its lifetime: round to nearest, keep subnormals, trap nothing. The kernels' arithmetic
// depends on that, and so does getting the same bits from every thread.
class StandardFloatMode {
 public:
  StandardFloatMode() : callers_(_mm_getcsr()) {
    constexpr unsigned kStandard = 0x1f80;
    constexpr unsigned kRaisedFlags = 0x3f;
    if ((callers_ & ~kRaisedFlags) != kStandard) _mm_setcsr(kStandard);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() {
    if (_mm_getcsr() != callers_) _mm_setcsr(callers_);
  }

 private:
  unsigned callers_;
};

}  // namespace sylvite::runtime
