// What embedding_bag_backward runs once its arguments are checked: the gradients of the table and
// of the per-sample weights.
#pragma once

#include <optional>

#include "runtime/bag/embedding_bag.h"

namespace sylvite::runtime {

// A backward call, checked in everything but the values of indices and offsets.
struct BagGradients : BagEntries {
  Tensor grad_out;
  BagMode mode;
  bool scale_by_frequency;
  std::optional<Tensor> weight;  // Only if `of_weights` is wanted.
  std::optional<Tensor> per_sample_weights;
  std::optional<Tensor> max_indices;

  std::optional<Tensor> dense;
  std::optional<Tensor> sparse_rows, sparse_values, sparse_count;
  std::optional<Tensor> of_weights;
};

// Returns a kernel's name.
const char* compute_gradients(Worker& worker, const BagGradients& problem);

}  // namespace sylvite::runtime
