#include "product/matmul_reference.h"

#include <algorithm>
#include <utility>

namespace sylvite_test {
namespace {

// An operand as (batch..., vectors, depth): the rows of a, or the columns of b.
struct Vectors {
  Vectors(const Tensor& operand, bool depth_is_last)
      : values(operand.values()), batch(operand.shape()) {
    if (batch.size() == 1) {
      batch.insert(batch.begin(), 1);
      depth_is_last = true;
    }
    batch_strides = strides_for(batch, Layout::row_major);
    if (!depth_is_last) {
      std::swap(batch.end()[-1], batch.end()[-2]);
      std::swap(batch_strides.end()[-1], batch_strides.end()[-2]);
    }
    count = batch.end()[-2];
    depth = batch.end()[-1];
    stride = batch_strides.end()[-2];
    depth_stride = batch_strides.end()[-1];
    batch.resize(batch.size() - 2);
    batch_strides.resize(batch.size());
  }

  void pad_batch_to_rank(std::size_t rank) {
    batch.insert(batch.begin(), rank - batch.size(), 1);
    batch_strides.insert(batch_strides.begin(), rank - batch_strides.size(), 0);
  }

  // Where the matrix for each entry of the broadcast batch starts.
  [[nodiscard]] std::vector<std::int64_t> matrix_offsets(const Shape& broadcast) const {
    Strides strides = batch_strides;
    for (std::size_t dim = 0; dim < batch.size(); ++dim) {
      if (batch[dim] == 1) strides[dim] = 0;
    }
    return element_offsets(broadcast, strides);
  }

  Values values;
  Shape batch;
  Strides batch_strides;
  std::int64_t count, depth, stride, depth_stride;
};

struct Product {
  explicit Product(const MatmulArguments& arguments)
      : rows(arguments.a, !arguments.transpose_a),
        columns(arguments.b, arguments.transpose_b),
        batch(std::max(rows.batch.size(), columns.batch.size())) {
    rows.pad_batch_to_rank(batch.size());
    columns.pad_batch_to_rank(batch.size());
    for (std::size_t dim = 0; dim < batch.size(); ++dim) {
      batch[dim] = rows.batch[dim] == 1 ? columns.batch[dim] : rows.batch[dim];
    }
  }

  // Calls visit(row, column), with where each starts, for each element of the result in turn.
  template <class Visit>
  void for_each_element(Visit visit) const {
    const std::vector<std::int64_t> a_offsets = rows.matrix_offsets(batch);
    const std::vector<std::int64_t> b_offsets = columns.matrix_offsets(batch);
    for (std::size_t matrix = 0; matrix < a_offsets.size(); ++matrix) {
      for (std::int64_t m = 0; m < rows.count; ++m) {
        for (std::int64_t n = 0; n < columns.count; ++n) {
          visit(a_offsets[matrix] + m * rows.stride, b_offsets[matrix] + n * columns.stride);
        }
      }
    }
  }

  Vectors rows, columns;
  Shape batch;
};

}  // namespace

Expected matmul_reference(const MatmulArguments& arguments, Dtype out) {
  const Product product(arguments);
  const Vectors& rows = product.rows;
  const Vectors& columns = product.columns;
  const bool of_integers = all_integers(rows.values) && all_integers(columns.values);

  Expected expected = {product.batch};
  if (arguments.a.shape().size() > 1) expected.shape.push_back(rows.count);
  if (arguments.b.shape().size() > 1) expected.shape.push_back(columns.count);
  product.for_each_element([&](std::int64_t row, std::int64_t column) {
    Sum sum;
    for (std::int64_t k = 0; k < rows.depth; ++k) {
      sum.add(Wide{rows.values[row + k * rows.depth_stride]} *
              columns.values[column + k * columns.depth_stride]);
    }
    expected.elements.push_back(out == i32 ? sum.exactly() : sum.total(out, of_integers));
  });
  return expected;
}

Expected matmul_gradient_reference(const Tensor& grad_out, const MatmulArguments& arguments,
                                   MatmulOperand operand, Dtype out) {
  const Product product(arguments);
  const bool of_a = operand == &MatmulArguments::a;
  const Vectors& own = of_a ? product.rows : product.columns;
  const Vectors& other = of_a ? product.columns : product.rows;
  const Values factors = grad_out.values();
  const bool of_integers = all_integers(factors) && all_integers(other.values);

  std::vector<Sum> sums(own.values.size());
  auto factor = factors.begin();
  product.for_each_element([&](std::int64_t row, std::int64_t column) {
    for (std::int64_t k = 0; k < own.depth; ++k) {
      sums[(of_a ? row : column) + k * own.depth_stride].add(
          Wide{*factor} * other.values[(of_a ? column : row) + k * other.depth_stride]);
    }
    ++factor;
  });
  Expected expected = {(arguments.*operand).shape()};
  for (const Sum& sum : sums) expected.elements.push_back(sum.total(out, of_integers));
  return expected;
}

}  // namespace sylvite_test
