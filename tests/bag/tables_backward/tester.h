// One call of embedding_bag_tables_backward, as its tests and its descriptor make it.
#pragma once

#include <vector>

#include "bag/embedding_bag_backward_tester.h"

namespace sylvite_test {

// Each lookup has its columns of grad_out, and is held to its own reference. The tester's output is
// that of the first.
class BagTablesBackwardTester : public OperatorTester {
 public:
  BagTablesBackwardTester(const Context& context, const Tensor& grad_out,
                          std::vector<BagBackwardTester> lookups);

 private:
  [[nodiscard]] Dtype inferred_dtype() const override { return lookups_[0].inferred_dtype(); }
  [[nodiscard]] Expected reference(Dtype out) const override { return lookups_[0].reference(out); }
  Functions bind(Call& call, const Tensor& out) const override;
  void check_optional_outputs() const override;
  void after_success(const Tensor& out) const override;

  Tensor grad_out_;
  std::vector<BagBackwardTester> lookups_;
  std::vector<Tensor> later_outputs_;
};

}  // namespace sylvite_test
