// embedding_renorm, one row at a time.
#pragma once

#include <cstdint>

#include "harness/tensors/expected.h"
#include "harness/tensors/tensor.h"

namespace sylvite_test {

struct RenormArguments {
  Tensor weight;
  Tensor indices;
  double max_norm;
  double norm_type;
  std::int64_t total_rows = 0;
  std::int64_t first_row = 0;
};

// The whole table afterwards. A row that is left alone must not change at all.
Expected embedding_renorm_reference(const RenormArguments& arguments);

}  // namespace sylvite_test
