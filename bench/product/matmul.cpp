// The workloads of matmul and its gradients.
#include <algorithm>
#include <cmath>

#include "trial/trial.h"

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
  explicit Product(Trial& trial)
      : a_shape(trial.workload().shape("a")),
        b_shape(trial.workload().shape("b")),
        options{.transpose_b = trial.workload().has("transpose_b")},
        rows(a_shape.at(a_shape.size() - 2)),
        depth(a_shape.back()),
        columns(b_shape.at(b_shape.size() - (options.transpose_b ? 2 : 1))),
        a_batch(batch_of(a_shape, std::max(a_shape.size(), b_shape.size()))),
        b_batch(batch_of(b_shape, a_batch.size() + 2)),
        out_shape(a_batch.size()),
        a(trial.input("a", a_shape)),
        b(trial.input("b", b_shape)) {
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
    return a.get((a_source(matrix) * rows + row) * depth + k);
  }
  [[nodiscard]] double b_at(std::int64_t matrix, std::int64_t k, std::int64_t column) const {
    const std::int64_t within = options.transpose_b ? column * depth + k : k * columns + column;
    return b.get(b_source(matrix) * depth * columns + within);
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
  Array a, b;
};

void define_forward(Trial& trial) {
  const Product p(trial);
  const bool integers = p.a.type_name() == "i8";
  const Array out = trial.output("out", p.out_shape, integers ? "i32" : p.a.type_name());

  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    matmul(p.a.view(), p.b.view(), out.view(), p.options, context);
  };
  const double scale = std::max(std::sqrt(static_cast<double>(p.depth)) / 30, 1.0);
  trial.expect(out, [=](std::int64_t i) { return Expected(p.out(i), scale); });
  trial.work = {integers ? "OP" : "FLOP", 2 * p.terms(), p.a.bytes() + p.b.bytes() + out.bytes()};
}

void define_backward(Trial& trial) {
  const Product p(trial);
  const Array grad_out = trial.input("grad_out", p.out_shape);
  const Array grad_a = trial.output("grad_a", p.a_shape);
  const Array grad_b = trial.output("grad_b", p.b_shape);

  trial.call = [=, context = trial.context()](std::int64_t /*turn*/) {
    matmul_backward(grad_out.view(), p.a.view(), p.b.view(), grad_a.view(), grad_b.view(),
                    p.options, context);
  };
  // A gradient may be a sum over a whole batch.
  const auto scale = [terms = static_cast<double>(p.terms())](const Array& gradient) {
    return std::sqrt(terms / static_cast<double>(gradient.size())) / 3;
  };
  trial.expect(grad_a,
               [=](std::int64_t i) { return Expected(p.grad_a(grad_out, i), scale(grad_a)); });
  trial.expect(grad_b,
               [=](std::int64_t i) { return Expected(p.grad_b(grad_out, i), scale(grad_b)); });
  trial.work = {"FLOP", 4 * p.terms(), 2 * (p.a.bytes() + p.b.bytes()) + grad_out.bytes()};
}

const Definition kForward("matmul", define_forward);
const Definition kBackward("matmul_backward", define_backward);

}  // namespace
}  // namespace sylvite::bench
