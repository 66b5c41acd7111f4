// One call of embedding_bag_backward, as its tests and its descriptor make it.
#pragma once

#include <optional>

#include "bag/reference/embedding_bag_backward_reference.h"
#include "harness/calls/operator_tester.h"

namespace sylvite_test {

struct BagGradients {
  using Member = std::optional<Tensor> BagGradients::*;

  std::optional<Tensor> weight;
  std::optional<Tensor> sparse_rows;
  std::optional<Tensor> sparse_values;
  std::optional<Tensor> sparse_count;
  std::optional<Tensor> per_sample_weights;
};

// The tester's output is one of the gradients: the dense one, unless another is chosen. After a
// call it writes zeros past the count of a sparse gradient, so that whole buffers can be compared.
class BagBackwardTester : public OperatorTester {
 public:
  BagBackwardTester(const Context& context, const Tensor& grad_out,
                    const EmbeddingBagArguments& forward);

  BagBackwardTester& sparse(Layout layout = Layout::row_major);
  BagBackwardTester& of_per_sample_weights();

  // Asks for these as well, in place of any asked for so far.
  BagBackwardTester& beside(const BagGradients& others);

  // Asks for all that the mode allows, by default in the types of their tensors.
  BagBackwardTester& with_every_gradient(Layout layout = Layout::row_major,
                                         std::optional<Dtype> dtype = std::nullopt);

  BagBackwardTester& max_indices(const Tensor& winners);

  // Under max, passes the max_indices that the forward call would have written.
  BagBackwardTester& after_forward(Layout layout = Layout::row_major);

  BagBackwardTester& without_weight_data();

  [[nodiscard]] const BagGradients& others() const { return others_; }

 private:
  friend class BagTablesBackwardTester;

  // All that the call takes but grad_out.
  struct Views {
    sylvite_bag_lookup lookup;
    sylvite_embedding_bag_gradients gradients;
    sylvite_shape sylvite_embedding_bag_gradient_shapes::* chosen;
  };
  Views views_in(Call& call, const Tensor& out) const;

  [[nodiscard]] Dtype inferred_dtype() const override { return dtype_of(chosen_); }
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void check_optional_outputs() const override;
  void after_success(const Tensor& out) const override;
  [[nodiscard]] BagGradients all_gradients(const Tensor& out) const;
  void infer_all(sylvite_embedding_bag_gradient_shapes& shapes) const;
  [[nodiscard]] Dtype dtype_of(BagGradients::Member gradient) const;

  BagBackwardArguments arguments_;
  BagGradients::Member chosen_ = &BagGradients::weight;
  BagGradients others_;
  bool has_weight_data_ = true;
};

}  // namespace sylvite_test
