// embedding_bag's gradients, one entry at a time.
#pragma once

#include <optional>

#include "bag/reference/bag_arguments.h"
#include "harness/tensors/expected.h"

namespace sylvite_test {

struct BagBackwardArguments {
  Tensor grad_out;
  EmbeddingBagArguments forward;
  std::optional<Tensor> max_indices;
};

Expected dense_gradient_reference(const BagBackwardArguments& arguments, Dtype out);
Expected per_sample_gradient_reference(const BagBackwardArguments& arguments, Dtype out);

// Rows and values are zeros past the count.
struct SparseGradient {
  Expected rows;
  Expected values;
  Expected count;
};

SparseGradient sparse_gradient_reference(const BagBackwardArguments& arguments, Dtype out);

}  // namespace sylvite_test
