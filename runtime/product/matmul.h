// The product engine as an operator sees it: infer the shape, make a plan, and multiply.
#pragma once

#include "runtime/context/call.h"
#include "runtime/product/matmul_plan.h"

namespace sylvite::runtime {

inline constexpr int kAbsent = -1;

// The dimensions of a and b that one dimension of a product comes from.
struct Source {
  int a;
  int b;
};

struct Product {
  Source depth;
  SmallVector<Source> sources;
  Sizes sizes;
};

// Throws unless the operands can be multiplied.
Product infer_product(const Shape& a, const Shape& b, const sylvite_matmul_options& options);

inline std::int64_t stride_along(const Tensor& tensor, int dimension) {
  return dimension == kAbsent ? 0 : tensor.strides[dimension];
}

// Runs a plan on whichever of the backends below suits. Its output has at least one element.
// On CUDA it has no `sums`: sum_terms_on_cuda turns a plan that has them into such plans.
void multiply(Call& call, const MatmulPlan& plan, bool allow_tf32);

void matmul_cpu(Call& call, const MatmulPlan& plan);
void matmul_cuda(Call& call, const MatmulPlan& plan);
void sum_terms_on_cuda(Call& call, MatmulPlan plan, bool allow_tf32);

// Whether a BLAS would repay its call on a product of these sizes.
bool is_large_product(std::int64_t m, std::int64_t n, std::int64_t k);

// Whether operand `t` is a slice of a dense matrix along these two loops, as a BLAS needs.
bool is_blas_matrix(const Loop<3>& first, const Loop<3>& second, int t);

// False if the context has no BLAS, the product is too small for it, or it cannot take the
// operands.
bool matmul_blas(Call& call, const MatmulPlan& plan, bool allow_tf32);

}  // namespace sylvite::runtime
