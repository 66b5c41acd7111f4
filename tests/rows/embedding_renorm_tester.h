// One call of embedding_renorm, as its tests and its descriptor make it.
#pragma once

#include <cstdint>

#include "harness/calls/operator_tester.h"
#include "rows/embedding_renorm_reference.h"

namespace sylvite_test {

// The output is `weight` itself, which gets its first values back before each call.
class RenormTester : public OperatorTester {
 public:
  RenormTester(const Context& context, const Tensor& weight, const Tensor& indices, double max_norm,
               double norm_type = 2);

  RenormTester& window(std::int64_t first_row, std::int64_t total_rows);

 private:
  [[nodiscard]] Dtype inferred_dtype() const override { return arguments_.weight.dtype(); }
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void before_call(const Tensor& out) const override;

  RenormArguments arguments_;  // Its weight is a copy, which no call changes.
};

}  // namespace sylvite_test
