#pragma once

#include "runtime/context.h"
#include "runtime/ops/matmul_plan.h"

namespace sylvite::runtime {

// For all of these, the output has at least one element.
void matmul_cpu(Call& call, const MatmulPlan& plan);
void matmul_cuda(Call& call, const MatmulPlan& plan);

// False if the context has no BLAS, or the product is too small for it, or it cannot take it.
bool matmul_blas(Call& call, const MatmulPlan& plan, bool allow_tf32);

}  // namespace sylvite::runtime
