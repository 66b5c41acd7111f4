// Offsets for embedding_bag, from the lengths of the bags.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/tensors/tensor.h"

namespace sylvite_test {

struct Bags {
  explicit Bags(const std::vector<std::int64_t>& lengths) {
    for (const std::int64_t length : lengths) {
      starts.push_back(static_cast<double>(entries));
      entries += length;
    }
  }

  [[nodiscard]] Tensor offsets() const { return Tensor::vector(i64, starts); }

  Values starts;
  std::int64_t entries = 0;
};

}  // namespace sylvite_test
