#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "support/matmul_reference.h"
#include "support/operator_tester.h"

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
  [[nodiscard]] Dtype operand_dtype() const override;
  [[nodiscard]] std::string describe_arguments() const override;
  Outcome call_shape_function(sylvite_shape& out) const override;
  Outcome call_operator(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] sylvite_matmul_options options() const;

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
