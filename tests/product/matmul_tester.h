// One call of matmul or its backward, as its tests and its descriptor make it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "harness/calls/operator_tester.h"
#include "product/matmul_reference.h"

namespace sylvite_test {

class MatmulTester : public OperatorTester {
 public:
  MatmulTester(const Context& context, const Tensor& a, const Tensor& b);

  MatmulTester& transpose_a(bool on = true);
  MatmulTester& transpose_b(bool on = true);
  MatmulTester& allow_tf32(bool on = true);

  // Tests the backward pass instead. The result is this operand's gradient.
  MatmulTester& gradient_of(MatmulOperand operand, const Tensor& grad_out);

 private:
  [[nodiscard]] Dtype inferred_dtype() const override;
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;

  MatmulArguments arguments_;
  bool allow_tf32_ = false;
  std::optional<Tensor> grad_out_;
  MatmulOperand operand_ = nullptr;
};

struct Sizes {
  std::int64_t m, n, k;
};

// Tries all four pairs of transposes, on operands that `product` makes in the shapes they need.
testing::AssertionResult check_every_transpose(
    const Sizes& sizes, const std::function<MatmulTester(const Shape& a, const Shape& b)>& product);

}  // namespace sylvite_test
