// Which of a bag's tensors may share an array, and how much scratch it takes.
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tester.h"
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

testing::AssertionResult refuses(OperatorTester& tester, Words words) {
  words.emplace_back("overlaps");
  return tester.refuses_when_run(SYLVITE_INVALID_ARGUMENT, words);
}

class BagOverlap : public BackendTest {
 protected:
  static constexpr std::int64_t kSize = 19;

  Tensor square(std::int64_t row, std::int64_t column) {
    return array_.slice(0, row, row + kSize).slice(1, column, column + kSize);
  }

  const Tensor array_ = random_.reals({f32, {2 * kSize, 2 * kSize}});
};
SYLVITE_ON_BACKENDS(BagOverlap, kMatmulBackends);

TEST_P(BagOverlap, OptionalTensorsOfABagAreCheckedToo) {
  const Tensor indices = Tensor::vector(i64, {1, 0});
  const Tensor offsets = Tensor::vector(i64, {0, 1});
  const auto pool = [&] {
    return embedding_bag(Tensor(f32, {2, 1}).fill(1), indices, offsets).mode(SYLVITE_BAG_MAX);
  };
  const Tensor shared(i64, {2});
  const Tensor weights = Tensor::vector(f32, {1, 2});
  EXPECT_TRUE(refuses(pool().offset2bag(indices), {"offset2bag", "indices"}));
  EXPECT_TRUE(refuses(pool().bag_size(offsets), {"bag_size", "offsets"}));
  EXPECT_TRUE(refuses(pool().offset2bag(shared).bag_size(shared), {"offset2bag", "bag_size"}));
  EXPECT_TRUE(refuses(pool().max_indices(shared.as_strided({2, 1}, {0, 1})), {"max_indices"}));
  EXPECT_TRUE(refuses(pool()
                          .mode(SYLVITE_BAG_SUM)
                          .per_sample_weights(weights)
                          .into(weights.as_strided({2, 1}, {1, 1})),
                      {"out", "per_sample_weights"}));
}

TEST_P(BagOverlap, GradientsOfABagMayBeBlocksOfOneArrayWithItsInputs) {
  const Tensor indices = random_.integers({i32, {kSize, kSize}}, 0, kSize - 1);
  BagBackwardTester tester(context_, square(0, 0), {square(0, kSize), indices});
  tester.beside({.per_sample_weights = square(kSize, 0)});
  EXPECT_TRUE(tester.into(square(kSize, kSize)).matches_reference());
  EXPECT_TRUE(
      refuses(tester.beside({}).into(square(kSize - 1, 0)), {"gradients->weight", "grad_out"}));
}

TEST_P(BagOverlap, LongColumnBlocksWithDifferentRowStepsWork) {
  constexpr std::int64_t kBags = 200'000;
  const Tensor array = Tensor(f32, {4 * kBags, 2}).fill(1);
  const Tensor every_fourth_row = array.slice(1, 1, 2).as_strided({kBags, 1}, {8, 1});
  auto tester = embedding_bag(array.slice(1, 0, 1), Tensor(i32, {kBags, 0}), std::nullopt);
  EXPECT_TRUE(tester.into(every_fourth_row).matches_reference());
}

class BagScratch : public BackendTest {
 protected:
  std::size_t peak_of(OperatorTester&& call) { return peak_scratch(call, GetParam()); }
};
SYLVITE_ON_BACKENDS(BagScratch, kKernelBackends);

TEST_P(BagScratch, BagsMakeNoGatheredCopyOfTheirRows) {
  constexpr std::int64_t kEntries = 40000;
  constexpr std::int64_t kWidth = 256;
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const std::size_t peak =
        peak_of(embedding_bag(Tensor(f32, {10, kWidth}, layout).fill(1),
                              Tensor(i64, {4, kEntries / 4}).fill(3), std::nullopt));
    EXPECT_LT(peak, kEntries * kWidth * sizeof(float) / 16);
  }
}

TEST_P(BagScratch, BagGradientsMakeNoCopyOfGradOutForEachEntry) {
  constexpr std::int64_t kEntries = 8000;
  constexpr std::int64_t kWidth = 512;
  const EmbeddingBagArguments forward = {Tensor(f32, {10, kWidth}),
                                         random_.integers({i64, {4, kEntries / 4}}, 0, 9)};
  const std::size_t peak =
      peak_of(BagBackwardTester(context_, Tensor(f32, {4, kWidth}).fill(1), forward));
  EXPECT_LT(peak, kEntries * kWidth * sizeof(float) / 8);
}

}  // namespace
}  // namespace sylvite_test
