// Operands for the random calls of any operator that is built on the product.
#pragma once

#include "harness/calls/random_calls.h"
#include "product/matmul_reference.h"

namespace sylvite_test {

// Vectors, matrices or batches of them that broadcast, transposed or not.
MatmulArguments any_product(RandomCall& any, Dtype dtype);

}  // namespace sylvite_test
