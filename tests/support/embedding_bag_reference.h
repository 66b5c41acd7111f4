// embedding_bag, one bag at a time. It reads only the rows in use, so the table may be huge.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <optional>

#include "support/expected.h"
#include "support/tensor.h"

namespace sylvite_test {

struct EmbeddingBagArguments {
  Tensor weight;
  Tensor indices;
  std::optional<Tensor> offsets;
  std::int32_t mode = SYLVITE_BAG_SUM;
  bool include_last_offset = false;
  std::optional<std::int64_t> padding_idx;
  std::optional<Tensor> per_sample_weights;
  std::int64_t total_rows = 0;  // The references take only whole tables.
  std::int64_t first_row = 0;
};

Expected embedding_bag_reference(const EmbeddingBagArguments& arguments, Dtype out);
Expected offset2bag_reference(const EmbeddingBagArguments& arguments);
Expected bag_size_reference(const EmbeddingBagArguments& arguments);
Expected max_indices_reference(const EmbeddingBagArguments& arguments);

}  // namespace sylvite_test
