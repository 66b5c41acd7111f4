// matmul, one dot product at a time.
#pragma once

#include "harness/tensors/expected.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

struct MatmulArguments {
  Tensor a;
  Tensor b;
  bool transpose_a = false;
  bool transpose_b = false;
};

Expected matmul_reference(const MatmulArguments& arguments, Dtype out);

using MatmulOperand = Tensor MatmulArguments::*;
Expected matmul_gradient_reference(const Tensor& grad_out, const MatmulArguments& arguments,
                                   MatmulOperand operand, Dtype out);

}  // namespace sylvite_test
