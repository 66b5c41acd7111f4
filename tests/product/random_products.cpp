#include "product/random_products.h"

#include <utility>

namespace sylvite_test {
namespace {

// A tail of the batch, with some sizes shrunk to 1, and then the matrix.
Shape broadcastable(RandomCall& any, const Shape& batch, std::int64_t rows, std::int64_t columns,
                    bool transpose) {
  Shape shape(
      batch.begin() + (any.random.chance(0.3) ? any.random.integer(0, std::ssize(batch)) : 0),
      batch.end());
  for (std::int64_t& size : shape) {
    if (any.random.chance(0.3)) size = 1;
  }
  if (transpose) std::swap(rows, columns);
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

}  // namespace

MatmulArguments any_product(RandomCall& any, Dtype dtype) {
  Random& random = any.random;
  const Shape batch = any.shape(24, 0, SYLVITE_MAX_RANK - 2);
  const std::int64_t most = batch.empty() ? 300 : 80;
  const std::int64_t m = random.size(most);
  const std::int64_t n = random.size(most);
  const std::int64_t k = random.size(random.chance(0.1) ? 2500 : most);
  const bool transpose_a = random.chance(0.5);
  const bool transpose_b = random.chance(0.5);
  const Tensor a = any.operand(
      dtype, random.chance(0.1) ? Shape{k} : broadcastable(any, batch, m, k, transpose_a));
  const Tensor b = any.operand(
      dtype, random.chance(0.1) ? Shape{k} : broadcastable(any, batch, k, n, transpose_b));
  return {a, b, transpose_a, transpose_b};
}

}  // namespace sylvite_test
