#include "support/matmul_reference.h"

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

}  // namespace

Expected matmul_reference(const MatmulArguments& arguments, Dtype out) {
  Vectors rows(arguments.a, !arguments.transpose_a);
  Vectors columns(arguments.b, arguments.transpose_b);
  const bool of_integers = all_integers(rows.values) && all_integers(columns.values);

  Shape batch(std::max(rows.batch.size(), columns.batch.size()));
  rows.pad_batch_to_rank(batch.size());
  columns.pad_batch_to_rank(batch.size());
  for (std::size_t dim = 0; dim < batch.size(); ++dim) {
    batch[dim] = rows.batch[dim] == 1 ? columns.batch[dim] : rows.batch[dim];
  }

  Expected expected = {batch};
  if (arguments.a.shape().size() > 1) expected.shape.push_back(rows.count);
  if (arguments.b.shape().size() > 1) expected.shape.push_back(columns.count);

  const std::vector<std::int64_t> a_offsets = rows.matrix_offsets(batch);
  const std::vector<std::int64_t> b_offsets = columns.matrix_offsets(batch);
  for (std::size_t matrix = 0; matrix < a_offsets.size(); ++matrix) {
    for (std::int64_t m = 0; m < rows.count; ++m) {
      for (std::int64_t n = 0; n < columns.count; ++n) {
        const std::int64_t row = a_offsets[matrix] + m * rows.stride;
        const std::int64_t column = b_offsets[matrix] + n * columns.stride;
        Sum sum;
        for (std::int64_t k = 0; k < rows.depth; ++k) {
          sum.add(Wide{rows.values[row + k * rows.depth_stride]} *
                  columns.values[column + k * columns.depth_stride]);
        }
        expected.elements.push_back(out == i32 ? sum.exactly() : sum.total(out, of_integers));
      }
    }
  }
  return expected;
}

}  // namespace sylvite_test
