// Brings a MatmulPlan to the CPU kernel that its method names. What that cannot take as it is goes
// through scratch, a bounded block at a time.
#pragma once

#include "runtime/product/matmul_method.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

void run_method(Worker& leader, const MatmulPlan& plan, const MatmulMethod& method);

}  // namespace sylvite::runtime
