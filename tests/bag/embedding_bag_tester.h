// One call of embedding_bag, as its tests and its descriptor make it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "bag/reference/embedding_bag_reference.h"
#include "harness/calls/operator_tester.h"
#include "harness/tensors/random.h"

namespace sylvite_test {

inline constexpr std::array<std::int32_t, 3> kBagModes = {SYLVITE_BAG_SUM, SYLVITE_BAG_MEAN,
                                                          SYLVITE_BAG_MAX};

// A lookup as the C API takes it.
struct BagViews {
  sylvite_tensor* weight;
  const sylvite_tensor* indices;
  const sylvite_tensor* offsets;
  sylvite_embedding_bag_options options;
};

// Gives `call` the lookup's inputs.
BagViews views_of(const EmbeddingBagArguments& arguments, Call& call, Traits of_weight = {});

class EmbeddingBagTester : public OperatorTester {
 public:
  EmbeddingBagTester(const Context& context, const Tensor& weight, const Tensor& indices,
                     const std::optional<Tensor>& offsets);
  EmbeddingBagTester(const Context& context, EmbeddingBagArguments arguments);

  EmbeddingBagTester& mode(std::int32_t mode);
  EmbeddingBagTester& include_last_offset(bool on = true);
  EmbeddingBagTester& padding_idx(std::int64_t row);
  EmbeddingBagTester& per_sample_weights(const Tensor& weights);
  EmbeddingBagTester& window(std::int64_t first_row, std::int64_t total_rows);
  EmbeddingBagTester& table_format(std::int32_t format);

  EmbeddingBagTester& offset2bag(const Tensor& out);
  EmbeddingBagTester& bag_size(const Tensor& out);
  EmbeddingBagTester& max_indices(const Tensor& out);

  // Asks for all that the options so far allow.
  EmbeddingBagTester& with_optional_outputs(Layout layout = Layout::row_major);

  [[nodiscard]] const EmbeddingBagArguments& arguments() const { return arguments_; }

 private:
  friend class BagTablesTester;

  [[nodiscard]] Dtype inferred_dtype() const override { return value_dtype(arguments_); }
  [[nodiscard]] std::string describe_options() const override;
  Functions bind(Call& call, const Tensor& out) const override;
  [[nodiscard]] Expected reference(Dtype out) const override;
  void check_optional_outputs() const override;
  void infer_all(sylvite_embedding_bag_shapes& shapes) const;
  sylvite_bag_lookup lookup_in(Call& call) const;

  EmbeddingBagArguments arguments_;
  std::optional<Tensor> offset2bag_;
  std::optional<Tensor> bag_size_;
  std::optional<Tensor> max_indices_;
};

std::string describe_lookup(const EmbeddingBagArguments& arguments);

// Tries a plain sum again as every reduction that has a kernel of its own.
testing::AssertionResult every_reduction_matches(const EmbeddingBagTester& sum, Random& random,
                                                 Layout out = Layout::row_major);

}  // namespace sylvite_test
