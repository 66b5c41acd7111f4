// What embedding_bag_backward computes.
#include <numeric>

#include "bag/bags.h"
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tester.h"
#include "bag/small_tables.h"
#include "harness/failure.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

class BagBackward : public BackendTest {
 protected:
  static EmbeddingBagArguments lookup(const Tensor& weight, const Values& indices,
                                      const Values& offsets = {0},
                                      std::int32_t mode = SYLVITE_BAG_SUM) {
    return {weight, Tensor::vector(i64, indices), Tensor::vector(i64, offsets), mode};
  }

  EmbeddingBagArguments random_lookup(const Tensor& table, const Bags& bags) {
    return {random_.small_integers(table),
            random_.integers({i32, {bags.entries}}, 0, table.shape()[0] - 1), bags.offsets()};
  }

  // Each bag's gradient is one value, repeated across its row.
  BagBackwardTester backward(const EmbeddingBagArguments& forward, const Values& grad_out) {
    const Tensor& weight = forward.weight;
    return BagBackwardTester(context_, table_of(weight.dtype(), grad_out, weight.shape()[1]),
                             forward)
        .after_forward();
  }

  Tensor grad_out_for(const EmbeddingBagArguments& forward, Layout layout = Layout::row_major) {
    const Shape shape = EmbeddingBagTester(context_, forward).inferred_shape();
    return random_.small_integers({forward.weight.dtype(), shape, layout, Fence::before});
  }

  // Every reduction that has a kernel of its own, on values that make a lost entry show.
  testing::AssertionResult every_reduction_matches(const EmbeddingBagArguments& sum,
                                                   Layout in = Layout::row_major,
                                                   Layout out = Layout::row_major) {
    EmbeddingBagArguments weighted = sum;
    weighted.padding_idx = 1;
    weighted.per_sample_weights =
        random_.small_integers({sum.weight.dtype(), sum.indices.shape(), in});
    EmbeddingBagArguments mean = weighted;
    mean.mode = SYLVITE_BAG_MEAN;
    mean.scale_grad_by_freq = true;
    EmbeddingBagArguments max = sum;
    max.mode = SYLVITE_BAG_MAX;
    max.padding_idx = 1;

    const Tensor grad_out = grad_out_for(sum, in);
    for (const EmbeddingBagArguments& forward : {sum, weighted, mean, max}) {
      if (!is_sampled(3)) continue;
      BagBackwardTester tester(context_, grad_out, forward);
      tester.after_forward(in).with_every_gradient(out).out_layout(out);
      if (auto result = tester.matches_reference(); !result) return result;
    }
    return testing::AssertionSuccess();
  }

  // Of sum(out * grad_out), by the library's own forward pass, for each element of `varied`.
  Expected finite_differences(const EmbeddingBagArguments& forward, const Tensor& grad_out,
                              const Tensor& varied) {
    constexpr double kStep = 1e-6;
    const Values factors = grad_out.values();
    const auto loss_at = [&](std::byte* element, double value) {
      store(f64, element, value);
      EmbeddingBagTester tester(context_, forward);
      require(succeeded(tester.run()));
      const Values out = tester.result().values();
      return std::inner_product(out.begin(), out.end(), factors.begin(), Wide{0});
    };
    Expected slopes = {varied.shape()};
    for (std::byte* element : varied.elements()) {
      const double value = load(f64, element);
      const Wide rise = loss_at(element, value + kStep) - loss_at(element, value - kStep);
      store(f64, element, value);
      slopes.elements.push_back({rise / (2 * kStep), 1e-8});
    }
    return slopes;
  }

  static Values sparse_rows_of(const BagBackwardTester& tester) {
    Values rows = tester.others().sparse_rows->values();
    rows.resize(static_cast<std::size_t>(tester.others().sparse_count->values().at(0)));
    return rows;
  }
};
SYLVITE_ON_BACKENDS(BagBackward, kKernelBackends);

TEST_P(BagBackward, EachRowGetsTheGradientsOfItsBags) {
  for (const Dtype dtype : kFloatTypes) {
    const auto in_mode = [&](std::int32_t mode) {
      return backward(lookup(decades(dtype), {3, 0, 0, 1, 0, 0}, {0, 2}, mode), {2, 12});
    };
    EXPECT_TRUE(in_mode(SYLVITE_BAG_SUM).gives({38, 12, 0, 2}));
    EXPECT_TRUE(in_mode(SYLVITE_BAG_MEAN).gives({10, 3, 0, 1}));
    EXPECT_TRUE(in_mode(SYLVITE_BAG_MAX).gives({0, 12, 0, 2}));
  }
}

TEST_P(BagBackward, SparseRowsAscendAndAppearOnce) {
  auto tester = backward(lookup(decades(), {3, 0, 3, 1, 0}, {0, 2}), {2, 5}).sparse();
  EXPECT_TRUE(tester.gives({7, 5, 7, 0}));
  EXPECT_EQ(sparse_rows_of(tester), (Values{0, 1, 3}));
}

TEST_P(BagBackward, SparseMaxHasOnlyTheRowsThatWin) {
  auto tester = backward(lookup(decades(), {0, 1, 2}, {0}, SYLVITE_BAG_MAX), {1}).sparse();
  EXPECT_TRUE(tester.gives({1, 0, 0}));
  EXPECT_EQ(sparse_rows_of(tester), (Values{2}));
}

TEST_P(BagBackward, RowWhoseGradientIsZeroIsStillListed) {
  for (const std::int32_t mode : kBagModes) {
    auto tester = backward(lookup(decades(), {2, 2, 1}, {0, 1, 2}, mode), {4, -4, 0}).sparse();
    EXPECT_TRUE(tester.gives({0, 0, 0}));
    EXPECT_EQ(sparse_rows_of(tester), (Values{1, 2}));
  }
}

TEST_P(BagBackward, RowThatABagRepeatsWinsMaxOnce) {
  Values indices(700, 2);
  indices[350] = 1;
  auto tester = backward(lookup(decades(), indices, {0, 697}, SYLVITE_BAG_MAX), {3, 4});
  EXPECT_TRUE(tester.with_every_gradient().gives({0, 0, 7, 0}));
}

TEST_P(BagBackward, MaxIndicesThatNameNoEntryOfTheirBagGiveNothing) {
  EmbeddingBagArguments forward = lookup(table_of(f32, {1, 2, 3, 4}, 7), {0, 1, 3}, {0});
  forward.mode = SYLVITE_BAG_MAX;
  forward.padding_idx = 3;
  const Tensor winners = Tensor(i64, {1, 7}).assign({1, 2, 3, 4, -1, 0x1p32, -0x1p63});
  Values gradient(4 * 7);
  gradient[7] = 5;
  EXPECT_TRUE(backward(forward, {5}).max_indices(winners).with_every_gradient().gives(gradient));
}

// The CPU finds each winner's entry in one of three ways: for few columns, few rows, or neither.
TEST_P(BagBackward, MaxOfLongBagsWithPaddingAndWindows) {
  const Bags bags({300, 0, 2500, 9, 1, 700});
  for (const Shape& table : {Shape{40, 1}, {90000, 2}, {40, 33}, {90000, 33}}) {
    for (const Dtype dtype : {bf16, f32}) {
      if (!is_sampled(4)) continue;
      EmbeddingBagArguments whole = random_lookup({dtype, table}, bags);
      whole.mode = SYLVITE_BAG_MAX;
      const Tensor winners(i64, {6, table[1]});
      ASSERT_TRUE(succeeded(EmbeddingBagTester(context_, whole).max_indices(winners).run()));
      whole.padding_idx = static_cast<std::int64_t>(winners.values()[0]);
      EmbeddingBagArguments shard = whole;
      shard.first_row = table[0] / 4;
      shard.total_rows = table[0];
      shard.weight = whole.weight.slice(0, table[0] / 4, table[0] - 7);
      for (const EmbeddingBagArguments& forward : {whole, shard}) {
        BagBackwardTester tester(context_, grad_out_for(forward), forward);
        EXPECT_TRUE(tester.max_indices(winners).with_every_gradient().matches_reference());
      }
    }
  }
}

TEST_P(BagBackward, FrequencyIsCountedOverTheWholeBatch) {
  for (const Values& offsets : {Values{0}, {0, 2, 5}}) {
    EmbeddingBagArguments forward = lookup(decades(), {0, 0, 0, 2, 3, 3}, offsets);
    forward.scale_grad_by_freq = true;
    auto tester = backward(forward, Values(offsets.size(), 1));
    EXPECT_TRUE(tester.with_every_gradient().gives({1, 0, 1, 1}));
    EXPECT_EQ(tester.others().per_sample_weights->values(), (Values{1, 1, 1, 100, 1000, 1000}));
  }
}

TEST_P(BagBackward, ForwardIgnoresScaleGradByFreq) {
  EmbeddingBagArguments forward = lookup(decades(), {0, 0, 2});
  forward.scale_grad_by_freq = true;
  EXPECT_TRUE(EmbeddingBagTester(context_, forward).gives({102}));
}

TEST_P(BagBackward, PerSampleWeightsScaleTheRowsAndGetTheirOwnGradient) {
  EmbeddingBagArguments forward = lookup(decades(), {1, 2, 1}, {0, 2});
  forward.per_sample_weights = Tensor::vector(f32, {2, 3, 5});
  EXPECT_TRUE(backward(forward, {4, 1}).gives({0, 13, 12, 0}));
  EXPECT_TRUE(backward(forward, {4, 1}).of_per_sample_weights().gives({40, 400, 10}));
  forward.mode = SYLVITE_BAG_MEAN;
  EXPECT_TRUE(backward(forward, {4, 1}).gives({0, 9, 6, 0}));
  EXPECT_TRUE(backward(forward, {4, 1}).of_per_sample_weights().gives({20, 200, 10}));
}

TEST_P(BagBackward, PaddingIsSkippedNotMultipliedByZero) {
  for (const std::int32_t mode : {SYLVITE_BAG_SUM, SYLVITE_BAG_MEAN}) {
    EmbeddingBagArguments forward = lookup(table_of(f32, {10, kNaN}, 9), {1, 0, 1}, {0, 2}, mode);
    forward.padding_idx = -1;
    forward.per_sample_weights = Tensor::vector(f32, {kNaN, 2, kInf});
    auto tester = backward(forward, {3, kNaN}).with_every_gradient();
    EXPECT_TRUE(tester.gives(widened({6, 0}, 9)));
    EXPECT_EQ(sparse_rows_of(tester), (Values{0}));
    EXPECT_EQ(tester.others().per_sample_weights->values(), (Values{0, 270, 0}));
  }
}

TEST_P(BagBackward, NaNReachesOnlyTheRowsThatItsBagUsed) {
  const auto in_mode = [&](std::int32_t mode) {
    const Tensor weight = table_of(f32, {1, 2, 3, 4}, 9);
    return backward(lookup(weight, {0, 1, 2}, {0, 2, 2}, mode), {kNaN, kNaN, kInf});
  };
  EXPECT_TRUE(in_mode(SYLVITE_BAG_SUM).gives(widened({kNaN, kNaN, kInf, 0}, 9)));
  EXPECT_TRUE(in_mode(SYLVITE_BAG_MAX).gives(widened({0, kNaN, kInf, 0}, 9)));
}

TEST_P(BagBackward, IndicesPastTheLastOffsetAreNotReadOrCounted) {
  EmbeddingBagArguments forward = lookup(decades(), {1, 2, 1, 99, -5}, {0, 2});
  forward.include_last_offset = true;
  forward.scale_grad_by_freq = true;
  auto tester = backward(forward, {3}).with_every_gradient();
  EXPECT_TRUE(tester.gives({0, 3, 3, 0}));
  EXPECT_EQ(tester.others().per_sample_weights->values(), (Values{30, 300, 0, 0, 0}));
}

TEST_P(BagBackward, WithoutEntriesEveryGradientIsZero) {
  for (const std::int32_t mode : kBagModes) {
    EmbeddingBagArguments all_padding = lookup(decades(), {2, 2}, {0}, mode);
    all_padding.padding_idx = 2;
    for (BagBackwardTester tester : {
             backward(lookup(decades(), {1, 2}, {}, mode), {}),
             backward(lookup(decades(), {}, {}, mode), {}),
             backward(lookup(decades(), {}, {0, 0}, mode), {1, 1}),
             backward({decades(), {i32, {0, 3}}, std::nullopt, mode}, {}),
             backward({decades(), {i32, {2, 0}}, std::nullopt, mode}, {1, 1}),
             backward(all_padding, {1}),
         }) {
      EXPECT_TRUE(tester.with_every_gradient().gives({0, 0, 0, 0}));
    }
  }
}

TEST_P(BagBackward, TableMayHaveNoRowsOrNoColumns) {
  for (const std::int32_t mode : kBagModes) {
    EXPECT_TRUE(
        backward(lookup({f32, {0, 2}}, {}, {0}, mode), {1}).with_every_gradient().gives({}));
    EXPECT_TRUE(
        backward(lookup({f32, {4, 0}}, {3, 1}, {0}, mode), {1}).with_every_gradient().gives({}));
  }
}

TEST_P(BagBackward, HalfTypesAccumulateInF32) {
  for (const Values& offsets : {Values{0}, Bags(std::vector<std::int64_t>(1000, 1)).starts}) {
    auto tester =
        backward(lookup(decades(bf16), Values(1000, 0), offsets), Values(offsets.size(), 1));
    EXPECT_TRUE(tester.with_every_gradient().gives({1000, 0, 0, 0}));
  }
  EmbeddingBagArguments twice = lookup(table_of(f16, {1}), {0, 0});
  EXPECT_TRUE(backward(twice, {40000}).gives({kInf}));
  EXPECT_TRUE(backward(twice, {40000}).out_dtype(f32).gives({80000}));
  twice.scale_grad_by_freq = true;
  EXPECT_TRUE(backward(twice, {40000}).gives({40000}));
}

TEST_P(BagBackward, EachTensorOfAHalfTableMayBeF32) {
  for (const Dtype half : kHalfTypes) {
    EmbeddingBagArguments forward = random_lookup({half, {5, 19}}, Bags({3, 0, 6}));
    for (const Dtype in : {half, f32}) {
      forward.per_sample_weights = random_.reals({in == half ? f32 : half, {9}});
      BagBackwardTester tester(context_, random_.reals({in, {3, 19}}), forward);
      for (const auto& [dense, others] : {std::pair{half, f32}, {f32, half}}) {
        tester.with_every_gradient(Layout::row_major, others).out_dtype(dense);
        EXPECT_TRUE(tester.matches_reference());
      }
    }
  }
}

TEST_P(BagBackward, OnlyTheGradientOfPerSampleWeightsReadsTheTable) {
  for (const std::int32_t mode : kBagModes) {
    auto tester = backward(lookup(decades(), {3, 0}, {0, 1}, mode), {2, 5}).without_weight_data();
    EXPECT_TRUE(tester.gives({5, 0, 0, 2}));
    EXPECT_TRUE(tester.sparse().gives({5, 2}));
  }
}

// The table has one element, so a sparse gradient that costs anything for each row shows.
TEST_P(BagBackward, SparseRowsAreOrderedByEveryBit) {
  for (const std::int64_t rows : Shape{255, 256, 257, 65536, 65537, (1 << 24) + 1, INT32_MAX}) {
    Values indices = {static_cast<double>(rows - 1), 0};
    for (std::int64_t bit = 1; bit < rows; bit *= 2) {
      const auto other = static_cast<double>(random_.integer(0, rows - 1));
      indices.insert(indices.begin(), {static_cast<double>(bit), other, other});
      indices.push_back(static_cast<double>(rows - 1 - bit));
    }
    const Tensor weight = Tensor::strided(f32, {rows, 1}, {0, 0});
    EmbeddingBagArguments forward = lookup(weight, indices, {0, 7, 20});
    forward.padding_idx = indices[1];
    EXPECT_TRUE(backward(forward, {1, 10, 100}).sparse().matches_reference());
  }
}

TEST_P(BagBackward, AgreesWithFiniteDifferences) {
  for (const std::int32_t mode : kBagModes) {
    EmbeddingBagArguments forward =
        lookup(random_.reals({f64, {5, 2}}), {0, 3, 2, 3, 1, 0, 2, 0, 4}, {0, 4, 4, 8}, mode);
    forward.include_last_offset = true;
    forward.padding_idx = 2;
    if (mode != SYLVITE_BAG_MAX) forward.per_sample_weights = random_.reals({f64, {9}});
    const Tensor grad_out = random_.reals({f64, {3, 2}});

    BagBackwardTester tester(context_, grad_out, forward);
    if (mode == SYLVITE_BAG_MAX) {
      const Tensor winners(i64, grad_out.shape());
      ASSERT_TRUE(succeeded(EmbeddingBagTester(context_, forward).max_indices(winners).run()));
      tester.max_indices(winners);
    }
    const auto expect_slopes_of = [&](const Tensor& varied) {
      ASSERT_TRUE(succeeded(tester.run()));
      const Expected slopes = finite_differences(forward, grad_out, varied);
      EXPECT_NO_THROW(check_matches("out", tester.result(), slopes)) << tester.describe();
    };
    expect_slopes_of(forward.weight);
    if (mode == SYLVITE_BAG_MAX) continue;
    tester.of_per_sample_weights();
    expect_slopes_of(*forward.per_sample_weights);
  }
}

TEST_P(BagBackward, WindowHasItsOwnRowsAndTheWholeBagsCount) {
  EmbeddingBagArguments forward = lookup(decades().slice(0, 1, 3), {0, 2, 3, 1, 2}, {0});
  forward.total_rows = 4;
  forward.first_row = 1;
  forward.padding_idx = -1;
  forward.mode = SYLVITE_BAG_MEAN;
  auto mean = backward(forward, {8}).with_every_gradient();
  EXPECT_TRUE(mean.gives({2, 4}));
  EXPECT_EQ(sparse_rows_of(mean), (Values{0, 1}));
  EXPECT_EQ(mean.others().per_sample_weights->values(), (Values{0, 200, 0, 20, 200}));

  forward.mode = SYLVITE_BAG_MAX;
  for (const auto& [winner, gradient] : {std::pair{2, Values{0, 8}}, {0, {0, 0}}}) {
    auto max = backward(forward, {8}).max_indices(Tensor(i64, {1, 1}).fill(winner));
    EXPECT_TRUE(max.with_every_gradient().gives(gradient));
  }
}

TEST_P(BagBackward, EveryWindow) {
  const EmbeddingBagArguments whole = random_lookup({f32, {50, 12}}, Bags({3, 0, 1, 300, 40}));
  for (const auto& [first, last] : {std::pair{0, 7}, {7, 7}, {7, 30}, {30, 50}}) {
    EmbeddingBagArguments shard = whole;
    shard.weight = whole.weight.slice(0, first, last);
    shard.first_row = first;
    shard.total_rows = 50;
    EXPECT_TRUE(every_reduction_matches(shard));
  }
}

TEST_P(BagBackward, EveryWidth) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t width : {1, 2, 3, 4, 7, 8, 9, 16, 17, 33, 64, 85, 129, 300, 1100}) {
      ASSERT_TRUE(every_reduction_matches(random_lookup({dtype, {5, width}}, Bags({4, 0, 1, 9}))));
    }
  }
}

TEST_P(BagBackward, EveryLayoutOfInputsAndGradients) {
  for (const Dtype dtype : {bf16, f32}) {
    for (const Layout in : kLayouts) {
      const EmbeddingBagArguments forward = {random_.small_integers({dtype, {6, 35}, in}),
                                             random_.integers({i64, {3, 4}, in}, 0, 5)};
      for (const Layout out : kLayouts) {
        if (is_sampled(2)) {
          ASSERT_TRUE(every_reduction_matches(forward, in, out));
        }
      }
    }
  }
}

// Two rows are named thousands of times, by one long bag and by many short ones.
TEST_P(BagBackward, PopularRowsAmongRareOnes) {
  std::vector<std::int64_t> lengths(1500);
  for (std::int64_t& length : lengths) length = random_.integer(0, 8);
  lengths[700] = 6000;
  const Bags bags(lengths);
  Values indices(bags.entries);
  for (double& index : indices) {
    index = random_.chance(0.8) ? random_.pick({0, 77, 77}) : random_.integer(0, 999);
  }
  for (const auto& [dtype, width] : {std::pair{f32, 9}, {bf16, 3}}) {
    const Tensor weight = random_.small_integers({dtype, {1000, width}});
    EXPECT_TRUE(every_reduction_matches(lookup(weight, indices, bags.starts)));
  }
}

TEST_P(BagBackward, RowsNamedAboutAPowerOfTwoTimes) {
  Values indices;
  double row = 0;
  for (const std::size_t uses : {127, 128, 129, 1, 255, 257, 2047, 2048, 2049, 2}) {
    indices.insert(indices.end(), uses, row);
    row += 2;
  }
  for (std::int64_t i = 1; i < std::ssize(indices); ++i) {
    std::swap(indices[i], indices[random_.integer(0, i)]);
  }
  const Tensor singles = Tensor(i32, {std::ssize(indices), 1}).assign(indices);
  EXPECT_TRUE(every_reduction_matches({random_.small_integers({f32, {20, 4}}), singles}));
}

TEST_P(BagBackward, SameBitsOnEveryRun) {
  const EmbeddingBagArguments forward = {random_.reals({f32, {7, 8}}),
                                         random_.integers({i32, {1000, 3}}, 0, 6)};
  BagBackwardTester tester(context_, random_.reals({f32, {1000, 8}}), forward);
  ASSERT_TRUE(tester.with_every_gradient().matches_reference());
  const Bytes first = tester.output_bits();
  for (int run = 0; run < 3; ++run) {
    ASSERT_TRUE(succeeded(tester.run()));
    EXPECT_TRUE(tester.output_bits() == first);
  }
}

}  // namespace
}  // namespace sylvite_test
