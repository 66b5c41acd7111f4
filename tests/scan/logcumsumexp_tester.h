// One call of logcumsumexp or its backward, as its tests and its descriptor make it.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/calls/operator_tester.h"
#include "scan/logcumsumexp_reference.h"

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
  [[nodiscard]] Dtype inferred_dtype() const override { return arguments_.input.dtype(); }
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void check_result(const Expected& expected) const override;

  LogcumsumexpArguments arguments_;
  std::optional<Tensor> grad_out_;
};

}  // namespace sylvite_test
