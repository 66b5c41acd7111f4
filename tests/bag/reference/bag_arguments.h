// The arguments of one lookup, which embedding_bag, its backward and embedding_bag_tables share.
#pragma once

#include <sylvite/sylvite.h>

#include <cstdint>
#include <optional>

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
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
  std::int32_t table_format = SYLVITE_TABLE_FLOAT;
  bool scale_grad_by_freq = false;
};

inline Dtype value_dtype(const EmbeddingBagArguments& arguments) {
  return arguments.table_format == SYLVITE_TABLE_FLOAT ? arguments.weight.dtype() : f32;
}

// As the C API takes them.
struct BagViews {
  const sylvite_tensor* weight;
  const sylvite_tensor* indices;
  const sylvite_tensor* offsets;
  sylvite_embedding_bag_options options;
};

// `source` is a Call or a ShapesOnly, and the views last as long as it does.
template <class Source>
BagViews views_of(const EmbeddingBagArguments& arguments, Source& source) {
  return {source.input(arguments.weight),
          source.input(arguments.indices),
          source.input(arguments.offsets),
          {.struct_size = sizeof(sylvite_embedding_bag_options),
           .mode = arguments.mode,
           .include_last_offset = arguments.include_last_offset,
           .has_padding_idx = arguments.padding_idx.has_value(),
           .padding_idx = arguments.padding_idx.value_or(0),
           .per_sample_weights = source.input(arguments.per_sample_weights),
           .total_rows = arguments.total_rows,
           .first_row = arguments.first_row,
           .table_format = arguments.table_format,
           .scale_grad_by_freq = arguments.scale_grad_by_freq}};
}

}  // namespace sylvite_test
