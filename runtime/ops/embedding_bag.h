#pragma once

#include <cstdint>
#include <optional>

#include "runtime/context.h"
#include "runtime/tensor.h"

namespace sylvite::runtime {

enum class BagMode : std::uint8_t {
  sum = SYLVITE_BAG_SUM,
  mean = SYLVITE_BAG_MEAN,
  max = SYLVITE_BAG_MAX
};

// The arguments of a call, checked in everything but the values of indices and offsets.
struct BagProblem {
  Tensor weight;
  Tensor indices;
  std::optional<Tensor> offsets;
  std::optional<Tensor> per_sample_weights;
  Tensor out;
  std::optional<Tensor> offset2bag;
  std::optional<Tensor> bag_size;
  std::optional<Tensor> max_indices;
  BagMode mode;
  std::optional<std::int64_t> padding_row;  // Of the whole table, as indices are.
  std::int64_t total_rows;
  std::int64_t first_row;

  [[nodiscard]] bool is_window() const { return rows() != total_rows; }

  [[nodiscard]] std::int64_t rows() const { return weight.sizes[0]; }
  [[nodiscard]] std::int64_t width() const { return weight.sizes[1]; }
  [[nodiscard]] std::int64_t bags() const { return out.sizes[0]; }

  // The kernels' variant. A mean is a sum with a divisor.
  [[nodiscard]] const char* pooling() const {
    if (mode == BagMode::max) return "max";
    return per_sample_weights ? "weighted" : "sum";
  }
};

void embedding_bag_cpu(Call& call, const BagProblem& problem);
void embedding_bag_cuda(Call& call, const BagProblem& problem);

}  // namespace sylvite::runtime
