// The arithmetic of the recurrence in scan_recurrences.h.
#pragma once

#include "generators/scan/scan_form.h"
#include "scan_recurrences.h"

namespace sylvite::generators {

inline ScanForm recurrence(Halide::Type type) {
  return {.description = &protocol::kRecurrence,
          .type = type,
          .term = [](const Fields& element) { return Fields{element[1], element[0]}; },
          .plus =
              [](const Fields& sum, const Fields& later) {
                return Fields{later[1] * sum[0] + later[0], later[1] * sum[1]};
              },
          .value = [](const Fields& sum, const Fields&) { return Fields{sum[0]}; }};
}

}  // namespace sylvite::generators
