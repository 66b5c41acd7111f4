// What embedding_bag_backward runs once its arguments are checked: the gradients of the table and
// of the per-sample weights.
#pragma once

#include <optional>
#include <span>

#include "runtime/bag/embedding_bag.h"
#include "runtime/context/call.h"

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

// One lookup's checks, and its part of a shape function.
BagGradients read_gradients(const Call& call, const Tensor& grad_out,
                            const sylvite_bag_lookup& lookup,
                            const sylvite_embedding_bag_gradients* gradients);
void infer_gradients(const Shape& incoming, const sylvite_bag_lookup& lookup,
                     sylvite_embedding_bag_gradient_shapes* shapes);

// Each returns a kernel's name.
const char* compute_gradients(Worker& worker, const BagGradients& problem);
const char* compute_gradients(Worker& leader, std::span<const BagGradients> lookups);
const char* compute_gradients_on_cuda(Worker& worker, std::span<const BagGradients> lookups);

}  // namespace sylvite::runtime
