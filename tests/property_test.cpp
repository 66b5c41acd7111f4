// Each operator against its reference, over random types, shapes, strides, options and values.
#include <algorithm>
#include <utility>

#include "support/bags.h"
#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/embedding_renorm_tester.h"
#include "support/fixture.h"
#include "support/quantised_table.h"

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
  Tensor indices_below(std::int64_t rows, const Shape& shape) {
    return random_.integers(random_.input(random_.pick(kIndexTypes), shape), 0, rows - 1);
  }

  Shape table_shape() { return {1 + random_.size(50), random_.size(300)}; }

  // Now and then quantised, if its values are to be f32.
  EmbeddingBagArguments any_table(Dtype dtype, double chance_of_codes) {
    const Shape shape = table_shape();
    EmbeddingBagArguments table = {operand(dtype, shape), {i64, {0}}};
    if (dtype == f32 && random_.chance(chance_of_codes)) {
      const std::int32_t format = table.table_format = random_.pick(kQuantisedFormats);
      table.weight = packed_integers(
          random_, random_.output(u8, {shape[0], packed_width(format, shape[1])}), format);
    }
    if (random_.chance(0.15)) {
      table.first_row = random_.size(50);
      table.total_rows = table.first_row + shape[0] + random_.size(50);
    }
    return table;
  }

  // With the last offset included, there are entries left over.
  void choose_offsets(EmbeddingBagArguments& lookup, std::int64_t rows, std::int64_t count) {
    lookup.include_last_offset = random_.chance(0.5);
    std::vector<std::int64_t> lengths(count + (lookup.include_last_offset ? 1 : 0));
    for (std::int64_t& length : lengths) length = random_.size(random_.chance(0.02) ? 12000 : 40);
    const Bags bags(lengths);
    lookup.indices = indices_below(rows, {bags.entries});
    lookup.offsets =
        random_.output(random_.pick(kIndexTypes), {std::ssize(lengths)}).assign(bags.starts);
  }

  EmbeddingBagArguments any_lookup(EmbeddingBagArguments lookup, std::int64_t bags) {
    const std::int64_t rows = std::max(lookup.total_rows, lookup.weight.shape()[0]);
    if (bags <= kMostRaggedBags && random_.chance(0.7)) {
      choose_offsets(lookup, rows, bags);
    } else {
      lookup.indices = indices_below(rows, {bags, random_.size(5000 / (bags + 1) + 1)});
    }
    lookup.mode = random_.pick(kBagModes);
    if (random_.chance(0.4)) lookup.padding_idx = random_.integer(-rows, rows - 1);
    if (lookup.mode != SYLVITE_BAG_MAX && random_.chance(0.5)) {
      lookup.per_sample_weights =
          operand(random_.chance(0.5) ? value_dtype(lookup) : f32, lookup.indices.shape());
    }
    return lookup;
  }

  EmbeddingBagTester with_any_optional_outputs(const EmbeddingBagArguments& lookup) {
    EmbeddingBagTester tester(context_, lookup);
    const Shape out = tester.inferred_shape();
    if (random_.chance(0.3)) tester.offset2bag(random_.output(i64, lookup.indices.shape()));
    if (random_.chance(0.3)) tester.bag_size(random_.output(i64, {out.at(0)}));
    if (lookup.mode == SYLVITE_BAG_MAX && random_.chance(0.5)) {
      tester.max_indices(random_.output(i64, out));
    }
    return tester;
  }

  // Also decides whether this case's values are integers.
  Dtype any_dtype() {
    integers_ = random_.chance(0.5);
    return random_.pick(kFloatTypes);
  }

  std::int64_t bag_count() { return random_.size(random_.chance(0.15) ? 5000 : kMostRaggedBags); }

  static constexpr std::int64_t kMostRaggedBags = 60;
};
SYLVITE_ON_BACKENDS(EmbeddingBagProperty, kKernelBackends);

TEST_P(EmbeddingBagProperty, AnyLookup) {
  expect_for_seeds(1000, [&] {
    const Dtype dtype = any_dtype();
    const std::int64_t bags = bag_count();
    auto tester = with_any_optional_outputs(any_lookup(any_table(dtype, 0.4), bags));
    return matches_in_any_output(tester, same_or_f32(dtype));
  });
}

TEST_P(EmbeddingBagProperty, AnyTables) {
  expect_for_seeds(80, [&] {
    const Dtype first = any_dtype();
    const bool mixed = first != f64 && random_.chance(0.5);
    const std::int64_t bags = random_.size(20);
    std::vector<EmbeddingBagTester> lookups;
    for (std::int64_t left = random_.integer(1, 5); left > 0; --left) {
      const Dtype dtype = mixed ? random_.pick(std::array{f16, bf16, f32}) : first;
      lookups.push_back(with_any_optional_outputs(any_lookup(any_table(dtype, 0.4), bags)));
    }
    BagTablesTester tester(context_, lookups);
    return matches_in_any_output(tester, mixed ? f32 : same_or_f32(first));
  });
}

TEST_P(EmbeddingBagProperty, AnyGradients) {
  expect_for_seeds(200, [&] {
    const Dtype dtype = any_dtype();
    const std::int64_t bags = bag_count();
    EmbeddingBagArguments forward = any_lookup(any_table(dtype, 0), bags);
    forward.scale_grad_by_freq = forward.mode != SYLVITE_BAG_MAX && random_.chance(0.3);
    const Tensor grad_out = operand(same_or_f32(dtype), {bags, forward.weight.shape()[1]});
    const Layout layout = random_.pick(kLayouts);

    BagBackwardTester tester(context_, grad_out, forward);
    tester.after_forward(layout);
    if (random_.chance(0.4)) tester.sparse(layout);
    if (random_.chance(0.4)) tester.with_every_gradient(layout, same_or_f32(dtype));
    return matches_in_any_output(tester, same_or_f32(dtype));
  });
}

TEST_P(EmbeddingBagProperty, AnyRenorm) {
  expect_for_seeds(200, [&] {
    const Dtype dtype = any_dtype();
    const Shape shape = table_shape();
    const Tensor weight = sometimes_special(random_.reals(random_.output(dtype, shape), -9, 9));
    const Tensor indices =
        indices_below(shape[0], random_.shape_within(300, random_.integer(1, 2)));
    const double max_norm = std::exp(random_.real(-3, 6));
    return RenormTester(context_, weight, indices, max_norm,
                        random_.pick({0.5, 1, 1.7, 2, 3, kInf}))
        .matches_reference();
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
