// Windows of a table, whose results must combine into the whole table's.
#include <algorithm>
#include <cmath>

#include "bag/bags.h"
#include "bag/embedding_bag_tester.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

class BagWindow : public BackendTest {
 protected:
  // Rows [first, last) of the table [1, 10, 100, 1000].
  EmbeddingBagTester shard(std::int64_t first, std::int64_t last, const Values& indices,
                           const Values& offsets = {0}) {
    const Tensor table = Tensor(f32, {4, 1}).assign({1, 10, 100, 1000});
    return embedding_bag(table.slice(0, first, last), Tensor::vector(i64, indices),
                         Tensor::vector(i64, offsets))
        .window(first, 4);
  }

  static Values values_of(OperatorTester& tester) {
    EXPECT_TRUE(succeeded(tester.run()));
    return tester.result().values();
  }
};
SYLVITE_ON_BACKENDS(BagWindow, kKernelBackends);

TEST_P(BagWindow, MeanDividesByTheWholeBagsCount) {
  const double low = values_of(shard(0, 2, {0, 1, 2}).mode(SYLVITE_BAG_MEAN)).at(0);
  const double high = values_of(shard(2, 4, {0, 1, 2}).mode(SYLVITE_BAG_MEAN)).at(0);
  EXPECT_EQ(low, round_to(f32, 11.0 / 3));
  EXPECT_EQ(round_to(f32, low + high), 37);
}

TEST_P(BagWindow, MaxTellsABagThatIsElsewhereFromAnEmptyOne) {
  const Tensor winners(i64, {4, 1});
  const Tensor sizes(i64, {4});
  auto tester = shard(2, 4, {0, 1, 1, 2, 3}, {0, 2, 4, 4});
  tester.mode(SYLVITE_BAG_MAX).padding_idx(-1).max_indices(winners).bag_size(sizes);
  EXPECT_EQ(values_of(tester), (Values{-kInf, 100, 0, 0}));
  EXPECT_EQ(winners.values(), (Values{-1, 2, -1, -1}));
  EXPECT_EQ(sizes.values(), (Values{2, 2, 0, 0}));
}

TEST_P(BagWindow, IndicesAreCheckedAgainstTheWholeTable) {
  EXPECT_TRUE(shard(0, 2, {3, 4})
                  .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                    {"indices[1] is 4", "whole table has 4 rows"}));
}

TEST_P(BagWindow, MustLieWithinTheTable) {
  EXPECT_TRUE(shard(0, 2, {0}).window(3, 4).refuses(SYLVITE_INVALID_ARGUMENT, {"first_row is 3"}));
  EXPECT_TRUE(
      shard(0, 2, {0}).window(-1, 4).refuses(SYLVITE_INVALID_ARGUMENT, {"first_row is -1"}));
  EXPECT_TRUE(shard(0, 2, {0}).window(1, 0).refuses(SYLVITE_INVALID_ARGUMENT, {"total_rows is 0"}));
  EXPECT_TRUE(shard(0, 2, {0}).window(0, 1LL << 31).refuses(SYLVITE_UNSUPPORTED, {"total_rows"}));
}

// Small integers, so that any order of additions gives the same sums. One window is empty, and one
// bag is long enough to be pooled in segments.
TEST_P(BagWindow, ShardsCombineIntoTheWholeResult) {
  constexpr std::int64_t kRows = 50;
  constexpr std::array<std::int64_t, 5> kCuts = {0, 7, 7, 30, kRows};
  const Bags bags({3, 0, 1, 5000, 1, 40});
  const Tensor indices = random_.integers({i32, {bags.entries}}, 0, kRows - 1);
  for (const Dtype dtype : kFloatTypes) {
    const Tensor table = random_.small_integers({dtype, {kRows, 24}});
    for (const std::int32_t mode : {SYLVITE_BAG_SUM, SYLVITE_BAG_MAX}) {
      EmbeddingBagArguments whole{.weight = table,
                                  .indices = indices,
                                  .offsets = bags.offsets(),
                                  .mode = mode,
                                  .padding_idx = 9};
      if (mode == SYLVITE_BAG_SUM)
        whole.per_sample_weights = random_.small_integers({f32, {bags.entries}});

      Values combined;
      for (std::size_t i = 0; i + 1 < kCuts.size(); ++i) {
        auto tester = embedding_bag(table.slice(0, kCuts[i], kCuts[i + 1]), indices, whole.offsets);
        tester.window(kCuts[i], kRows).mode(mode).padding_idx(9);
        if (whole.per_sample_weights) tester.per_sample_weights(*whole.per_sample_weights);
        const Values part = values_of(tester.out_dtype(accumulator_of(dtype)));
        combined.resize(part.size(), mode == SYLVITE_BAG_MAX ? -kInf : 0);
        std::ranges::transform(combined, part, combined.begin(), [&](double so_far, double next) {
          return mode == SYLVITE_BAG_MAX ? std::max(so_far, next) : so_far + next;
        });
      }
      const Expected expected = embedding_bag_reference(whole, f64);
      EXPECT_NO_THROW(check_matches("out", Tensor(f64, expected.shape).assign(combined), expected))
          << name_of(dtype) << " in mode " << mode;
    }
  }
}

}  // namespace
}  // namespace sylvite_test
