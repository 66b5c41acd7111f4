#pragma once

#include <cstdint>

#include "support/embedding_renorm_reference.h"
#include "support/operator_tester.h"

namespace sylvite_test {

// The output is `weight` itself, which gets its first values back before each call.
class RenormTester : public OperatorTester {
 public:
  RenormTester(const Context& context, const Tensor& weight, const Tensor& indices, double max_norm,
               double norm_type = 2);

  RenormTester& window(std::int64_t first_row, std::int64_t total_rows);

 private:
  [[nodiscard]] Dtype operand_dtype() const override { return arguments_.weight.dtype(); }
  [[nodiscard]] std::string describe_arguments() const override;
  Outcome call_shape_function(sylvite_shape& out) const override;
  Outcome call_operator(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  [[nodiscard]] sylvite_embedding_renorm_options options() const;

  RenormArguments arguments_;  // Its weight is a copy, which no call changes.
};

}  // namespace sylvite_test
