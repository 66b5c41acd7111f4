// linear_recurrence's fast path on the CPU, which a call tries before the scan's general driver.
#pragma once

#include "protocol/recurrence.h"
#include "runtime/scan/scan_problem.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// Returns the name of its main kernel, or null if the call is still to be done.
const char* try_quick_recurrence(Worker& leader,
                                 const ScanProblemOf<protocol::kLinearRecurrence>& problem);

}  // namespace sylvite::runtime
