// Around every call, and on every thread that helps with one, this sets the floating-point mode
// that the kernels were written for.
#pragma once

#include "runtime/core/processor.h"

namespace sylvite::runtime {

// For its lifetime: round to nearest, keep subnormals, trap nothing. The kernels' arithmetic
// depends on that, and so does getting the same bits from every thread.
class StandardFloatMode {
 public:
  StandardFloatMode() : callers_(float_state()) {
    if (callers_.mode != kStandardFloatMode) set_float_state({kStandardFloatMode, 0});
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() {
    if (float_state() != callers_) set_float_state(callers_);
  }

 private:
  FloatState callers_;
};

}  // namespace sylvite::runtime
