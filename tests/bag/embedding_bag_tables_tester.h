// One call of embedding_bag_tables, as its tests and its descriptor make it.
#pragma once

#include <vector>

#include "bag/embedding_bag_tester.h"

namespace sylvite_test {

// Each lookup brings its arguments and its optional outputs, and is held to its own reference.
class BagTablesTester : public OperatorTester {
 public:
  BagTablesTester(const Context& context, std::vector<EmbeddingBagTester> lookups);

 private:
  [[nodiscard]] Dtype inferred_dtype() const override;
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void check_optional_outputs() const override;

  std::vector<EmbeddingBagTester> lookups_;
};

}  // namespace sylvite_test
