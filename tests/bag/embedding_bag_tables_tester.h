#pragma once

#include <vector>

#include "support/embedding_bag_tester.h"

namespace sylvite_test {

// Each lookup brings its arguments and its optional outputs, and is held to its own reference.
class BagTablesTester : public OperatorTester {
 public:
  BagTablesTester(const Context& context, std::vector<EmbeddingBagTester> lookups);

  [[nodiscard]] Bytes output_bits() const override;

 private:
  [[nodiscard]] Dtype operand_dtype() const override;
  [[nodiscard]] std::string describe_arguments() const override;
  Outcome call_shape_function(sylvite_shape& out) const override;
  Outcome call_operator(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void check_optional_outputs() const override;

  std::vector<EmbeddingBagTester> lookups_;
};

}  // namespace sylvite_test
