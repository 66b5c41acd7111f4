// One call of softmax.
#pragma once

#include "harness/calls/operator_tester.h"

namespace sylvite_test {

struct SoftmaxOptions {
  std::optional<double> scale;
  std::optional<Tensor> lengths;
};

class SoftmaxTester : public OperatorTester {
 public:
  SoftmaxTester(const Context& context, Tensor input, SoftmaxOptions options = {})
      : OperatorTester("softmax", context),
        input_(std::move(input)),
        options_(std::move(options)) {}

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override { return input_.dtype(); }
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] std::string describe_options() const override;

  Tensor input_;
  SoftmaxOptions options_;
};

}  // namespace sylvite_test
