#include <algorithm>
#include <memory>

#include "array.h"
#include "trial.h"

namespace sylvite::bench {
namespace {

// All but the last two sizes, with ones in front up to the batch of a tensor of this rank.
Shape batch_of(const Shape& shape, std::size_t rank) {
  Shape batch(rank - shape.size(), 1);
  batch.insert(batch.end(), shape.begin(), shape.end() - 2);
  return batch;
}

// Which of an operand's matrices goes into the output's matrix `index`.
std::int64_t broadcast_source(std::int64_t index, const Shape& out_batch, const Shape& batch) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (std::size_t d = batch.size(); d-- > 0;) {
    source += index % batch[d] * stride;
    stride *= batch[d];
    index /= out_batch[d];
  }
  return source;
}

}  // namespace

Trial matmul_trial(const Workload& workload, const Device& device) {
  const Shape a_shape = workload.shape("a");
  const Shape b_shape = workload.shape("b");
  const MatmulOptions options{.transpose_b = workload.has("transpose_b")};
  const std::int64_t rows = a_shape.at(a_shape.size() - 2);
  const std::int64_t depth = a_shape.back();
  const std::int64_t columns = b_shape.at(b_shape.size() - (options.transpose_b ? 2 : 1));

  const std::size_t rank = std::max(a_shape.size(), b_shape.size());
  const Shape a_batch = batch_of(a_shape, rank);
  const Shape b_batch = batch_of(b_shape, rank);
  Shape out_shape(rank - 2);
  std::ranges::transform(a_batch, b_batch, out_shape.begin(), std::ranges::max);
  out_shape.push_back(rows);
  out_shape.push_back(columns);

  const auto a = std::make_shared<Array>(workload.type_name(), a_shape);
  const auto b = std::make_shared<Array>(workload.type_name(), b_shape);
  const auto out = std::make_shared<Array>(workload.type_name(), out_shape);

  const auto call = [a, b, out, options, &device, a_view = a->send_to(device),
                     b_view = b->send_to(device), out_view = out->send_to(device)] {
    matmul(a_view, b_view, out_view, options, device.context());
  };
  call();
  out->fetch_from(device);
  out->check([&](std::int64_t i) {
    const std::int64_t matrix = i / (rows * columns);
    const std::int64_t row = i / columns % rows;
    const std::int64_t column = i % columns;
    const std::int64_t a_start = broadcast_source(matrix, out_shape, a_batch) * rows * depth;
    const std::int64_t b_start = broadcast_source(matrix, out_shape, b_batch) * depth * columns;
    double sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum += a->get(a_start + row * depth + k) *
             b->get(b_start + (options.transpose_b ? column * depth + k : k * columns + column));
    }
    return sum;
  });
  return {call, "FLOP", 2 * out->size() * depth, a->bytes() + b->bytes() + out->bytes()};
}

}  // namespace sylvite::bench
