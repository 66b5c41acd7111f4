// One call of layer_norm.
#pragma once

#include "harness/calls/operator_tester.h"

namespace sylvite_test {

struct LayerNormOptions {
  std::optional<Tensor> weight, bias, residual;
  std::optional<double> eps;
  bool rms = false;
};

class LayerNormTester : public OperatorTester {
 public:
  LayerNormTester(const Context& context, Tensor input, LayerNormOptions options = {})
      : OperatorTester("layer_norm", context),
        input_(std::move(input)),
        options_(std::move(options)) {}

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override { return input_.dtype(); }
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] std::string describe_options() const override;

  Tensor input_;
  LayerNormOptions options_;
};

}  // namespace sylvite_test
