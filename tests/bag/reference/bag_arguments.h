// The arguments of one lookup, which embedding_bag, its backward and embedding_bag_tables share.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <optional>

#include "harness/tensors/tensor.h"

namespace sylvite_test {

struct EmbeddingBagArguments {
  Tensor weight;
  Tensor indices;
  std::optional<Tensor> offsets;
  std::int32_t mode = SYLVITE_BAG_SUM;
  bool include_last_offset = false;
  std::optional<std::int64_t> padding_idx;
  std::optional<Tensor> per_sample_weights;
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
  std::int32_t table_format = SYLVITE_TABLE_FLOAT;
  bool scale_grad_by_freq = false;
};

inline Dtype value_dtype(const EmbeddingBagArguments& arguments) {
  return arguments.table_format == SYLVITE_TABLE_FLOAT ? arguments.weight.dtype() : f32;
}

}  // namespace sylvite_test
