#include <algorithm>
#include <cmath>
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

// The operands, and each element of their product and of its gradients.
struct Product {
  explicit Product(const Workload& workload)
      : a_shape(workload.shape("a")),
        b_shape(workload.shape("b")),
        options{.transpose_b = workload.has("transpose_b")},
        rows(a_shape.at(a_shape.size() - 2)),
        depth(a_shape.back()),
        columns(b_shape.at(b_shape.size() - (options.transpose_b ? 2 : 1))),
        a_batch(batch_of(a_shape, std::max(a_shape.size(), b_shape.size()))),
        b_batch(batch_of(b_shape, a_batch.size() + 2)),
        out_shape(a_batch.size()),
        a(std::make_shared<Array>(workload.type_name(), a_shape)),
        b(std::make_shared<Array>(workload.type_name(), b_shape)) {
    std::ranges::transform(a_batch, b_batch, out_shape.begin(), std::ranges::max);
    matrices = product(out_shape);
    out_shape.push_back(rows);
    out_shape.push_back(columns);
  }

  [[nodiscard]] std::int64_t a_source(std::int64_t matrix) const {
    return broadcast_source(matrix, out_shape, a_batch);
  }
  [[nodiscard]] std::int64_t b_source(std::int64_t matrix) const {
    return broadcast_source(matrix, out_shape, b_batch);
  }

  // The operands' elements, as the output's `matrix` takes them.
  [[nodiscard]] double a_at(std::int64_t matrix, std::int64_t row, std::int64_t k) const {
    return a->get((a_source(matrix) * rows + row) * depth + k);
  }
  [[nodiscard]] double b_at(std::int64_t matrix, std::int64_t k, std::int64_t column) const {
    const std::int64_t within = options.transpose_b ? column * depth + k : k * columns + column;
    return b->get(b_source(matrix) * depth * columns + within);
  }

  [[nodiscard]] double out(std::int64_t i) const {
    const std::int64_t matrix = i / (rows * columns);
    double sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum += a_at(matrix, i / columns % rows, k) * b_at(matrix, k, i % columns);
    }
    return sum;
  }

  [[nodiscard]] double grad_a(const Array& grad_out, std::int64_t i) const {
    double sum = 0;
    for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
      if (a_source(matrix) != i / (rows * depth)) continue;
      const std::int64_t start = (matrix * rows + i / depth % rows) * columns;
      for (std::int64_t column = 0; column < columns; ++column) {
        sum += grad_out.get(start + column) * b_at(matrix, i % depth, column);
      }
    }
    return sum;
  }

  [[nodiscard]] double grad_b(const Array& grad_out, std::int64_t i) const {
    const std::int64_t k = options.transpose_b ? i % depth : i / columns % depth;
    const std::int64_t column = options.transpose_b ? i / depth % columns : i % columns;
    double sum = 0;
    for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
      if (b_source(matrix) != i / (depth * columns)) continue;
      for (std::int64_t row = 0; row < rows; ++row) {
        sum += grad_out.get((matrix * rows + row) * columns + column) * a_at(matrix, row, k);
      }
    }
    return sum;
  }

  [[nodiscard]] std::int64_t terms() const { return product(out_shape) * depth; }

  Shape a_shape, b_shape;
  MatmulOptions options;
  std::int64_t rows, depth, columns, matrices = 0;
  Shape a_batch, b_batch, out_shape;
  std::shared_ptr<Array> a, b;
};

}  // namespace

Trial matmul_trial(const Workload& workload, const Device& device) {
  const Product p(workload);
  const bool integers = workload.type_name() == "i8";
  const auto out = std::make_shared<Array>(integers ? "i32" : workload.type_name(), p.out_shape);

  const auto call = [p, out, &device, a = p.a->send_to(device), b = p.b->send_to(device),
                     out_view = out->send_to(device)] {
    matmul(a, b, out_view, p.options, device.context());
  };
  const double typical = std::max(std::sqrt(static_cast<double>(p.depth)) / 30, 1.0);
  const auto checked_result = [=, &device]() -> const Array& {
    out->refill(device, call);
    out->check([&](std::int64_t i) { return p.out(i); }, typical);
    return *out;
  };
  const std::int64_t traffic = p.a->bytes() + p.b->bytes() + out->bytes();
  return {call, integers ? "OP" : "FLOP", 2 * p.terms(), traffic, checked_result, typical};
}

Trial matmul_backward_trial(const Workload& workload, const Device& device) {
  const Product p(workload);
  const auto grad_out = std::make_shared<Array>(workload.type_name(), p.out_shape);
  const auto grad_a = std::make_shared<Array>(workload.type_name(), p.a_shape);
  const auto grad_b = std::make_shared<Array>(workload.type_name(), p.b_shape);

  const auto call = [p, grad_out, grad_a, grad_b, &device, a = p.a->send_to(device),
                     b = p.b->send_to(device), grad_out_view = grad_out->send_to(device),
                     grad_a_view = grad_a->send_to(device), grad_b_view = grad_b->send_to(device)] {
    matmul_backward(grad_out_view, a, b, grad_a_view, grad_b_view, p.options, device.context());
  };
  call();
  grad_a->fetch_from(device);
  grad_b->fetch_from(device);
  // A sum over a whole batch is long, and has as large an error when it happens to end near 0.
  const auto typical = [&](const Array& gradient) {
    return std::sqrt(static_cast<double>(p.terms()) / static_cast<double>(gradient.size())) / 3;
  };
  grad_a->check([&](std::int64_t i) { return p.grad_a(*grad_out, i); }, typical(*grad_a));
  grad_b->check([&](std::int64_t i) { return p.grad_b(*grad_out, i); }, typical(*grad_b));
  return {call, "FLOP", 4 * p.terms(), 2 * (p.a->bytes() + p.b->bytes()) + grad_out->bytes()};
}

}  // namespace sylvite::bench
