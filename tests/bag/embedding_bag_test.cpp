// What embedding_bag computes.
#include <numeric>

#include "bag/bags.h"
#include "bag/embedding_bag_tester.h"
#include "bag/small_tables.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

class EmbeddingBag : public BackendTest {
 protected:
  EmbeddingBagTester pool(const Tensor& weight, const Values& indices, const Values& offsets) {
    return embedding_bag(weight, Tensor::vector(i64, indices), Tensor::vector(i64, offsets));
  }

  EmbeddingBagTester pool_random_rows(const Tensor& weight, const Bags& bags) {
    const Tensor indices = random_.integers({i32, {bags.entries}}, 0, weight.shape()[0] - 1);
    return embedding_bag(weight, indices, bags.offsets());
  }

  // On values that make a lost entry show.
  testing::AssertionResult every_reduction_matches(const Tensor& table, const Bags& bags,
                                                   Layout out = Layout::row_major) {
    return sylvite_test::every_reduction_matches(
        pool_random_rows(random_.small_integers(table), bags), random_, out);
  }
};
SYLVITE_ON_BACKENDS(EmbeddingBag, kKernelBackends);

TEST_P(EmbeddingBag, SumsEachBag) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor weight =
        Tensor(dtype, {4, 4}).assign({1, 3, 5, 3, 3, 4, 2, 1, 2, 2, 3, 2, 0, 4, 2, 1});
    EXPECT_TRUE(pool(weight, {0, 2, 3, 1, 2, 3, 2, 1, 0, 1}, {0, 3, 5})
                    .gives({3, 9, 10, 6, 5, 6, 5, 3, 9, 17, 14, 8}));
  }
}

TEST_P(EmbeddingBag, LastOffsetEndsTheLastBag) {
  for (const Dtype dtype : kFloatTypes) {
    auto tester = pool(decades(dtype), {1, 1, 2, 3}, {0, 1, 3}).include_last_offset();
    EXPECT_TRUE(tester.mode(SYLVITE_BAG_SUM).gives({10, 110}));
    EXPECT_TRUE(tester.mode(SYLVITE_BAG_MEAN).gives({10, 55}));
    EXPECT_TRUE(tester.mode(SYLVITE_BAG_MAX).gives({10, 100}));
  }
}

TEST_P(EmbeddingBag, IndicesPastTheLastOffsetAreNeverRead) {
  auto tester = pool(decades(), {1, 2, 99, -5}, {0, 2}).include_last_offset();
  EXPECT_TRUE(tester.with_optional_outputs().gives({110}));
}

TEST_P(EmbeddingBag, NoBagsGiveNoRows) {
  for (const std::int32_t mode : kBagModes) {
    for (EmbeddingBagTester tester : {
             pool(decades(), {1, 2}, {}),
             pool(decades(), {}, {}),
             pool(decades(), {1, 2}, {0}).include_last_offset(),
             embedding_bag(decades(), {i64, {0, 3}}, std::nullopt),
         }) {
      EXPECT_TRUE(tester.mode(mode).with_optional_outputs().matches_reference());
      EXPECT_EQ(tester.result().shape(), (Shape{0, 1}));
    }
  }
}

TEST_P(EmbeddingBag, EmptyBagsGiveZeros) {
  for (const std::int32_t mode : kBagModes) {
    auto tester = pool(decades(), {0, 1}, {0, 0, 1, 1, 2}).mode(mode);
    EXPECT_TRUE(tester.with_optional_outputs().gives({0, 1, 0, 10, 0}));
  }
}

TEST_P(EmbeddingBag, AllPaddingBagsGiveZeros) {
  for (const std::int32_t mode : kBagModes) {
    auto tester = pool(decades(), {2, 2, 1, 2}, {0, 2}).padding_idx(2).mode(mode);
    EXPECT_TRUE(tester.with_optional_outputs().gives({0, 10}));
  }
}

TEST_P(EmbeddingBag, TableMayHaveNoRowsOrNoColumns) {
  for (const std::int32_t mode : kBagModes) {
    EXPECT_TRUE(pool({f32, {0, 2}}, {}, {0}).mode(mode).with_optional_outputs().gives({0, 0}));
    EXPECT_TRUE(pool({f32, {4, 0}}, {3, 1}, {0, 1}).mode(mode).with_optional_outputs().gives({}));
  }
}

TEST_P(EmbeddingBag, RowsOfTwoDimensionalIndicesAreBags) {
  auto tester = embedding_bag(decades(), Tensor(i32, {2, 2}).assign({0, 1, 3, 2}), std::nullopt);
  EXPECT_TRUE(tester.with_optional_outputs().gives({11, 1100}));
  EXPECT_TRUE(tester.include_last_offset().gives({11, 1100}));
  EXPECT_TRUE(embedding_bag(decades(), {i32, {2, 0}}, std::nullopt).gives({0, 0}));
}

TEST_P(EmbeddingBag, IndexTypesMayBeMixed) {
  for (const Dtype indices : kIndexTypes) {
    for (const Dtype offsets : kIndexTypes) {
      EXPECT_TRUE(embedding_bag(decades(), Tensor::vector(indices, {3, 0, 1}),
                                Tensor::vector(offsets, {0, 1}))
                      .gives({1000, 11}));
    }
  }
}

TEST_P(EmbeddingBag, PaddingIdxMayCountFromTheEnd) {
  auto tester = pool(decades(), {0, 1, 3}, {0});
  EXPECT_TRUE(tester.padding_idx(0).gives({1010}));
  EXPECT_TRUE(tester.padding_idx(-4).gives({1010}));
  EXPECT_TRUE(tester.padding_idx(3).gives({11}));
  EXPECT_TRUE(tester.padding_idx(-1).gives({11}));
}

TEST_P(EmbeddingBag, PaddingIsSkippedNotMultipliedByZero) {
  for (const Dtype dtype : kFloatTypes) {
    auto weighted = pool(decades(dtype), {0, 3, 1}, {0}).padding_idx(-1);
    EXPECT_TRUE(weighted.per_sample_weights(Tensor::vector(dtype, {2, kNaN, 3})).gives({32}));
    for (const std::int32_t mode : kBagModes) {
      EXPECT_TRUE(
          pool(table_of(dtype, {kNaN, -5}), {0, 1}, {0}).padding_idx(0).mode(mode).gives({-5}));
    }
  }
}

TEST_P(EmbeddingBag, WeightedMeanDividesByTheCount) {
  for (const Dtype dtype : kFloatTypes) {
    auto tester = pool(decades(dtype), {0, 1}, {0}).mode(SYLVITE_BAG_MEAN);
    EXPECT_TRUE(tester.per_sample_weights(Tensor::vector(dtype, {2, 3})).gives({16}));
    EXPECT_TRUE(tester.per_sample_weights(Tensor::vector(f32, {4, 5})).gives({27}));
  }
}

TEST_P(EmbeddingBag, ZeroWeightTimesInfinityIsNaN) {
  auto tester = pool(table_of(f32, {kInf}), {0}, {0});
  EXPECT_TRUE(tester.per_sample_weights(Tensor::vector(f32, {0})).gives({kNaN}));
}

TEST_P(EmbeddingBag, NaNWinsMaxWhereverItStands) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t width : {1, 37}) {
      auto tester =
          pool(table_of(dtype, {1, kNaN, 2}, width), {0, 1, 2, 1, 0, 2, 0, 2, 1}, {0, 3, 6})
              .mode(SYLVITE_BAG_MAX);
      EXPECT_TRUE(tester.gives(Values(3 * width, kNaN)));
      EXPECT_TRUE(tester.with_optional_outputs().gives(Values(3 * width, kNaN)));
    }
  }
}

TEST_P(EmbeddingBag, FirstOfTiedEntriesWinsMax) {
  for (const Dtype dtype : kFloatTypes) {
    for (const double tie : {7.0, -7.0, -kInf}) {
      const Tensor winners(i64, {2, 37});
      auto tester = pool(table_of(dtype, {tie, tie, tie}, 37), {1, 0, 2, 2, 1}, {0, 3});
      EXPECT_TRUE(tester.mode(SYLVITE_BAG_MAX).gives(widened({tie, tie}, 37)));
      EXPECT_TRUE(tester.max_indices(winners).matches_reference());
      EXPECT_EQ(winners.values(), widened({1, 2}, 37));
    }
  }
}

TEST_P(EmbeddingBag, FirstOfTiedZerosGivesMaxItsSign) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor zeros = table_of(dtype, {0.0, -0.0}, 37);
    auto tester = pool(zeros, {0, 1, 1, 0}, {0, 2}).mode(SYLVITE_BAG_MAX);
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_EQ(tester.result().bytes(), zeros.bytes());
  }
}

TEST_P(EmbeddingBag, OptionalOutputsDescribeTheBags) {
  const Tensor offset2bag(i64, {6});
  const Tensor bag_size(i64, {3});
  const Tensor max_indices(i64, {3, 1});
  EXPECT_TRUE(pool(decades(), {1, 3, 2, 3, 0, 1}, {0, 3, 3, 5})
                  .mode(SYLVITE_BAG_MAX)
                  .include_last_offset()
                  .padding_idx(3)
                  .offset2bag(offset2bag)
                  .bag_size(bag_size)
                  .max_indices(max_indices)
                  .gives({100, 0, 1}));
  EXPECT_EQ(offset2bag.values(), (Values{0, 0, 0, 2, 2, -1}));
  EXPECT_EQ(bag_size.values(), (Values{2, 0, 1}));
  EXPECT_EQ(max_indices.values(), (Values{2, -1, 0}));
}

TEST_P(EmbeddingBag, HalfTypesAccumulateInF32) {
  auto large = pool(table_of(f16, {40000}), {0, 0}, {0});
  EXPECT_TRUE(large.mode(SYLVITE_BAG_MEAN).gives({40000}));
  EXPECT_TRUE(large.mode(SYLVITE_BAG_SUM).gives({kInf}));
  EXPECT_TRUE(large.out_dtype(f32).gives({80000}));
  EXPECT_TRUE(pool(table_of(bf16, {1}), Values(1000, 0), {0}).gives({1000}));
}

TEST_P(EmbeddingBag, HalfTypesRoundTiesToEven) {
  for (const Dtype dtype : kHalfTypes) {
    const double base = 2 / ulp(dtype, 1);  // From here on, only even integers exist.
    EXPECT_TRUE(pool(table_of(dtype, {base, 1, 3}, 37), {0, 1, 0, 2}, {0, 2})
                    .gives(widened({base, base + 4}, 37)));
  }
}

TEST_P(EmbeddingBag, EveryHalfValuePassesThroughABagOfOne) {
  for (const Dtype dtype : kHalfTypes) {
    Values values = {kNaN, kInf, -kInf};
    for (double x = 0; x <= largest(dtype); x += ulp(dtype, x))
      values.insert(values.end(), {x, -x});
    const Tensor row = Tensor(dtype, {1, std::ssize(values)}).assign(values);
    for (const std::int32_t mode : kBagModes) {
      EXPECT_TRUE(pool(row, {0}, {0}).mode(mode).gives(values));
      EXPECT_TRUE(pool(row, {0}, {0}).mode(mode).out_dtype(f32).gives(values));
    }
  }
}

TEST_P(EmbeddingBag, TableMayBeABlockOfColumns) {
  Values counting(12);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor weight = Tensor(f32, {3, 4}).assign(counting).slice(1, 0, 2);
  EXPECT_TRUE(pool(weight, {1, 2}, {0}).gives({12, 14}));
}

TEST_P(EmbeddingBag, EveryNarrowWidth) {
  for (const Dtype dtype : kFloatTypes) {
    for (std::int64_t width = 1; width <= 66; ++width) {
      ASSERT_TRUE(every_reduction_matches({dtype, {3, width}}, Bags({3, 0, 1, 6})));
    }
  }
}

TEST_P(EmbeddingBag, AwkwardWideWidths) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t width : {85, 96, 127, 128, 129, 163, 209, 256, 300, 1100, 5000}) {
      ASSERT_TRUE(every_reduction_matches({dtype, {5, width}}, Bags({4, 0, 1, 9})));
    }
  }
}

// The CPU has a loop for each number of vectors in a tile, and moves the last vector back.
TEST_P(EmbeddingBag, EveryNumberOfVectorsInOneTileAndInSeveral) {
  for (const Dtype dtype : kFloatTypes) {
    for (std::int64_t width = 67; width <= 420; width += 7) {
      if (!is_sampled(17)) continue;
      ASSERT_TRUE(every_reduction_matches({dtype, {3, width}}, Bags({2, 0, 3})));
    }
  }
}

TEST_P(EmbeddingBag, EveryLayoutOfTableAndOutput) {
  for (const Dtype dtype : {bf16, f32}) {
    for (const Layout table : kLayouts) {
      for (const Layout out : kLayouts) {
        ASSERT_TRUE(
            every_reduction_matches({dtype, {6, 35}, table, Fence::before}, Bags({2, 0, 7}), out));
      }
    }
  }
}

// The CPU copies such a table if its rows are named often enough.
TEST_P(EmbeddingBag, SmallTablesWhoseColumnsAreNotAdjacent) {
  for (const Layout table : {Layout::column_major, Layout::every_other, Layout::reversed}) {
    for (const Dtype dtype : {f16, f64}) {
      EXPECT_TRUE(every_reduction_matches({dtype, {11, 19}, table}, Bags({20, 0, 7, 30})));
    }
  }
}

// Results that a kernel cannot store where they belong pass through scratch, a few at a time.
TEST_P(EmbeddingBag, ManyBagsIntoAnOutputWithGaps) {
  const Bags bags(std::vector<std::int64_t>(700, 2));
  EXPECT_TRUE(every_reduction_matches({bf16, {50, 100}}, bags, Layout::every_other));
}

TEST_P(EmbeddingBag, LongBagsAmongShortOnes) {
  const Bags bags({3, 2047, 2048, 0, 2049, 1, 10001, 5});
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t width : {3, 21}) {
      ASSERT_TRUE(every_reduction_matches({dtype, {40, width}}, bags));
    }
  }
  EXPECT_TRUE(every_reduction_matches({f16, {9, 300}, Layout::column_major}, Bags({2500, 2}),
                                      Layout::every_other));
}

// CUDA pools a bag of more than about 128 entries in pieces. The first bag shifts all the others.
TEST_P(EmbeddingBag, BagsOfAboutAWholeNumberOfPieces) {
  for (const auto& [dtype, shift] : {std::pair{f32, 0}, {f16, 1}, {f64, 127}, {bf16, 200}}) {
    const Bags bags({shift, 128, 0, 0, 128, 127, 129, 1, 255, 256, 257, 0, 640, 130, 0});
    EXPECT_TRUE(every_reduction_matches({dtype, {300, 8}}, bags));
  }
}

TEST_P(EmbeddingBag, LongBagsInEachFormOfIndices) {
  const Tensor weight = random_.small_integers({f32, {300, 5}});
  const Tensor rows = random_.integers({i64, {3, 333}, Layout::column_major}, 0, 299);
  const Tensor flat = random_.integers({i32, {1000}, Layout::reversed}, 0, 299);
  flat.slice(0, 700, 1000).fill(-1);
  for (const EmbeddingBagTester& sum : {
           embedding_bag(weight, rows, std::nullopt),
           embedding_bag(weight.slice(0, 100, 102), rows, std::nullopt).window(100, 300),
           embedding_bag(weight, flat, Tensor::vector(i32, {0, 300, 700})).include_last_offset(),
       }) {
    EXPECT_TRUE(sylvite_test::every_reduction_matches(sum, random_));
  }
}

// Each bag holds padding, then a row, and later its rival, whose number is lower or higher.
TEST_P(EmbeddingBag, FirstOfTiedEntriesWinsMaxOfALongBag) {
  constexpr std::int64_t kLength = 2200;
  Values indices;
  for (const auto& [first, second] : {std::pair{0, 2199}, {127, 128}, {300, 700}, {2047, 2048}}) {
    for (const double row : {1, 2}) {
      Values bag(kLength, 0);
      bag[first] = row;
      bag[second] = 3 - row;
      indices.insert(indices.end(), bag.begin(), bag.end());
    }
  }
  const Tensor bags = Tensor(i32, {8, kLength}).assign(indices);
  for (const Dtype dtype : kFloatTypes) {
    const Tensor weight = Tensor(dtype, {3, 4}).fill(9);
    weight.slice(0, 1, 3).assign({7, -kInf, kNaN, 0.0, 7, -kInf, kNaN, -0.0});
    auto tester = embedding_bag(weight, bags, std::nullopt).padding_idx(0).mode(SYLVITE_BAG_MAX);
    const Tensor winners(i64, {8, 4});
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_EQ(tester.result().slice(0, 0, 2).slice(1, 3, 4).bytes(),
              weight.slice(0, 1, 3).slice(1, 3, 4).bytes());
    EXPECT_TRUE(tester.max_indices(winners).matches_reference());
    EXPECT_EQ(winners.values(), widened({1, 2, 1, 2, 1, 2, 1, 2}, 4));
  }
}

TEST_P(EmbeddingBag, LongBagOfHalfValuesIsRoundedOnce) {
  Values indices(600, 0);
  std::fill(indices.begin() + 300, indices.end() - 1, 1);
  indices.back() = 2;
  EXPECT_TRUE(pool(table_of(f16, {1001, -1001, -1000}, 8), indices, {0}).gives(Values(8, 1)));
}

TEST_P(EmbeddingBag, ManyShortBags) {
  std::vector<std::int64_t> lengths(10000);
  for (std::int64_t& length : lengths) length = random_.integer(0, 2);
  EXPECT_TRUE(every_reduction_matches({f32, {100, 9}}, Bags(lengths)));
}

TEST_P(EmbeddingBag, OneEntryDecidesALongBagWhereverItStands) {
  constexpr double kPadding = 0;
  const Tensor weight = table_of(f32, {1000, -3, -2, kNaN}, 9);
  for (const std::size_t position : {0, 2047, 2048, 4096, 10000}) {
    for (const auto& [filler, decider] : {std::pair{kPadding, 1.0}, {1, 2}, {2, 3}}) {
      Values indices(10001, filler);
      indices[position] = decider;
      for (const std::int32_t mode : kBagModes) {
        auto tester = pool(weight, indices, {0}).padding_idx(0).mode(mode);
        ASSERT_TRUE(tester.with_optional_outputs().matches_reference()) << "at " << position;
      }
    }
  }
}

TEST_P(EmbeddingBag, LongBagOfPaddingGivesZeros) {
  for (const std::int32_t mode : kBagModes) {
    auto tester = pool(decades(), Values(10001, 2), {0}).padding_idx(2).mode(mode);
    EXPECT_TRUE(tester.with_optional_outputs().gives({0}));
  }
}

}  // namespace
}  // namespace sylvite_test
