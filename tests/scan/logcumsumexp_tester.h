#pragma once

#include <cstdint>
#include <optional>

#include "support/logcumsumexp_reference.h"
#include "support/operator_tester.h"

namespace sylvite_test {

class LogcumsumexpTester : public OperatorTester {
 public:
  // With `grad_out` it tests the backward pass, and the result is the input's gradient.
  LogcumsumexpTester(const Context& context, const Tensor& input, std::int64_t dim,
                     const std::optional<Tensor>& grad_out = std::nullopt);

  LogcumsumexpTester& reverse(bool on = true);
  LogcumsumexpTester& exclusive(bool on = true);
  LogcumsumexpTester& in_place();

 private:
  [[nodiscard]] Dtype operand_dtype() const override { return arguments_.input.dtype(); }
  [[nodiscard]] std::string describe_arguments() const override;
  Outcome call_shape_function(sylvite_shape& out) const override;
  Outcome call_operator(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void check_result(const Expected& expected) const override;
  [[nodiscard]] sylvite_logcumsumexp_options options() const;

  LogcumsumexpArguments arguments_;
  std::optional<Tensor> grad_out_;
};

}  // namespace sylvite_test
