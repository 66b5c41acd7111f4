// Each operator against its reference, over random types, shapes, strides, options and values.
#include <utility>

#include "support/bags.h"
#include "support/fixture.h"

namespace sylvite_test {
namespace {

class Property : public BackendTest {
 protected:
  Tensor operand(Dtype dtype, const Shape& shape) {
    const Tensor tensor = random_.input(dtype, shape);
    return sometimes_special(integers_ ? random_.small_integers(tensor) : random_.reals(tensor));
  }

  Tensor sometimes_special(const Tensor& tensor) {
    return random_.chance(0.15) ? random_.with_special_values(tensor) : tensor;
  }

  Dtype same_or_f32(Dtype dtype) { return random_.chance(0.5) ? dtype : accumulator_of(dtype); }

  testing::AssertionResult matches_in_any_output(OperatorTester& tester, Dtype dtype) {
    return tester.into(random_.output(dtype, tester.inferred_shape())).matches_reference();
  }

  bool integers_ = false;
};

class EmbeddingBagProperty : public Property {
 protected:
  Tensor indices_into(const Tensor& weight, const Shape& shape) {
    return random_.integers(random_.input(random_.pick(kIndexTypes), shape), 0,
                            weight.shape()[0] - 1);
  }

  Tensor table() {
    integers_ = random_.chance(0.5);
    const Shape shape = {1 + random_.size(50), random_.size(300)};
    return operand(random_.pick(kFloatTypes), shape);
  }

  testing::AssertionResult matches_with_any_options(EmbeddingBagTester tester, const Tensor& weight,
                                                    const Tensor& indices) {
    const std::int64_t rows = weight.shape()[0];
    const Shape out = tester.inferred_shape();
    const std::int32_t mode = random_.pick(kBagModes);
    tester.mode(mode);
    if (random_.chance(0.4)) tester.padding_idx(random_.integer(-rows, rows - 1));
    if (random_.chance(0.3)) tester.offset2bag(random_.output(i64, indices.shape()));
    if (random_.chance(0.3)) tester.bag_size(random_.output(i64, {out.at(0)}));
    if (mode == SYLVITE_BAG_MAX) {
      if (random_.chance(0.5)) tester.max_indices(random_.output(i64, out));
    } else if (random_.chance(0.5)) {
      tester.per_sample_weights(
          operand(random_.chance(0.5) ? weight.dtype() : f32, indices.shape()));
    }
    return matches_in_any_output(tester, same_or_f32(weight.dtype()));
  }
};
SYLVITE_ON_BACKENDS(EmbeddingBagProperty, kKernelBackends);

TEST_P(EmbeddingBagProperty, BagsFromOffsets) {
  expect_for_seeds(600, [&] {
    std::vector<std::int64_t> lengths(random_.size(60));
    for (std::int64_t& length : lengths) length = random_.size(random_.chance(0.02) ? 12000 : 40);
    const Bags bags(lengths);
    const Tensor weight = table();
    const Tensor indices = indices_into(weight, {bags.entries});
    const Tensor offsets =
        random_.output(random_.pick(kIndexTypes), {std::ssize(lengths)}).assign(bags.starts);

    // With the last offset included, what was the last bag is left over.
    const bool last = !lengths.empty() && random_.chance(0.5);
    return matches_with_any_options(
        embedding_bag(weight, indices, offsets).include_last_offset(last), weight, indices);
  });
}

TEST_P(EmbeddingBagProperty, BagsFromRows) {
  expect_for_seeds(300, [&] {
    const Tensor weight = table();
    const Tensor indices = indices_into(weight, random_.shape_within(5000, 2));
    return matches_with_any_options(embedding_bag(weight, indices, std::nullopt), weight, indices);
  });
}

using LogcumsumexpProperty = Property;
SYLVITE_ON_BACKENDS(LogcumsumexpProperty, kKernelBackends);

TEST_P(LogcumsumexpProperty, AnyScan) {
  expect_for_seeds(800, [&] {
    const Dtype dtype = random_.pick(kFloatTypes);
    const std::int64_t rank = random_.integer(1, 4);
    const Shape shape = random_.shape_within(random_.chance(0.05) ? 200000 : 10000, rank);
    const bool in_place = random_.chance(0.25);
    const double centre = random_.pick({0, 0, -5, -12, 90, -800, 20000});
    const double spread = random_.pick({0, 0.01, 1, 5, 30, 200, 30000});
    const Tensor input = in_place ? random_.output(dtype, shape) : random_.input(dtype, shape);
    sometimes_special(random_.reals(input, centre - spread, centre + spread));

    auto tester = logcumsumexp(input, random_.integer(-rank, rank - 1));
    tester.reverse(random_.chance(0.5)).exclusive(random_.chance(0.5));
    return in_place ? tester.in_place().matches_reference() : matches_in_any_output(tester, dtype);
  });
}

class MatmulProperty : public Property {
 protected:
  // A tail of the batch, with some sizes shrunk to 1, and then the matrix.
  Shape broadcastable(const Shape& batch, std::int64_t rows, std::int64_t columns, bool transpose) {
    Shape shape(batch.begin() + (random_.chance(0.3) ? random_.integer(0, std::ssize(batch)) : 0),
                batch.end());
    for (std::int64_t& size : shape) {
      if (random_.chance(0.3)) size = 1;
    }
    if (transpose) std::swap(rows, columns);
    shape.insert(shape.end(), {rows, columns});
    return shape;
  }
};
SYLVITE_ON_BACKENDS(MatmulProperty, kMatmulBackends);

TEST_P(MatmulProperty, AnyProduct) {
  expect_for_seeds(1000, [&] {
    integers_ = random_.chance(0.5);
    const Dtype dtype = random_.pick(kFloatTypes);
    const Shape batch = random_.shape_within(24, random_.integer(0, 3));
    const std::int64_t most = batch.empty() ? 300 : 80;
    const std::int64_t m = random_.size(most);
    const std::int64_t n = random_.size(most);
    const std::int64_t k = random_.size(random_.chance(0.1) ? 2500 : most);
    const bool transpose_a = random_.chance(0.5);
    const bool transpose_b = random_.chance(0.5);
    const Tensor a =
        operand(dtype, random_.chance(0.1) ? Shape{k} : broadcastable(batch, m, k, transpose_a));
    const Tensor b =
        operand(dtype, random_.chance(0.1) ? Shape{k} : broadcastable(batch, k, n, transpose_b));

    auto tester = matmul(a, b).transpose_a(transpose_a).transpose_b(transpose_b);
    return matches_in_any_output(tester, same_or_f32(dtype));
  });
}

}  // namespace
}  // namespace sylvite_test
