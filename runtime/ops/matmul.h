#pragma once

#include "runtime/context.h"
#include "runtime/ops/matmul_plan.h"

namespace sylvite::runtime {

// The output has at least one element.
void matmul_cpu(Call& call, const MatmulPlan& plan);

}  // namespace sylvite::runtime
