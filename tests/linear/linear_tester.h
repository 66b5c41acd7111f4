// One call of linear, with an ordinary weight or with one that it packs first.
#pragma once

#include <array>

#include "harness/calls/random_calls.h"
#include "linear/linear_reference.h"

namespace sylvite_test {

inline constexpr std::array<std::int32_t, 3> kWeightFormats = {
    SYLVITE_WEIGHT_FLOAT, SYLVITE_WEIGHT_BF16, SYLVITE_WEIGHT_INT8};

// Throws Failure if packing is refused.
Tensor packed(const Context& context, const Tensor& weight, std::int32_t format,
              Layout layout = Layout::row_major);

class LinearTester : public OperatorTester {
 public:
  LinearTester(const Context& context, const Tensor& input, const Tensor& weight);

  LinearTester& bias(const Tensor& bias);
  LinearTester& residual(const Tensor& residual);
  LinearTester& activation(std::int32_t activation);
  // The call gets these bytes in place of the weight. By default they are packed now.
  LinearTester& packed_as(std::int32_t format, const std::optional<Tensor>& bytes = std::nullopt);

 private:
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Dtype inferred_dtype() const override { return arguments_.input.dtype(); }
  [[nodiscard]] Expected reference(Dtype /*out*/) const override {
    return linear_reference(arguments_);
  }
  [[nodiscard]] std::string describe_options() const override;

  LinearArguments arguments_;
  std::optional<Tensor> packed_;
};

// Of any sizes and layouts, with any parts of the epilogue.
LinearTester any_linear(RandomCall& any, const Context& context, Dtype dtype, Dtype weight_dtype);

}  // namespace sylvite_test
