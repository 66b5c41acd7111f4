// Which outputs may share an array with other tensors, and which are refused.
#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/fixture.h"

namespace sylvite_test {
namespace {

class Overlap : public BackendTest {
 protected:
  static constexpr std::int64_t kSize = 19;

  // Each operator, taking `input` (kSize x kSize) to `out` of the same shape.
  std::vector<std::unique_ptr<OperatorTester>> operators(const Tensor& input, const Tensor& out) {
    const Tensor other = random_.reals({f32, {kSize, kSize}});
    const Tensor indices = random_.integers({i32, {kSize, 3}}, 0, kSize - 1);
    std::vector<std::unique_ptr<OperatorTester>> testers;
    testers.push_back(std::make_unique<LogcumsumexpTester>(context_, input, 0));
    testers.push_back(std::make_unique<LogcumsumexpTester>(context_, input, 1));
    testers.push_back(std::make_unique<MatmulTester>(context_, input, other));
    testers.push_back(std::make_unique<MatmulTester>(context_, other, input));
    testers.push_back(std::make_unique<EmbeddingBagTester>(context_, input, indices, std::nullopt));
    testers.push_back(std::make_unique<BagTablesTester>(
        context_, std::vector{embedding_bag(other.slice(1, 0, 0), indices, std::nullopt),
                              embedding_bag(input, indices, std::nullopt)}));
    for (const auto& tester : testers) tester->into(out);
    return testers;
  }

  void expect_accepted(const Tensor& input, const Tensor& out) {
    for (const auto& tester : operators(input, out)) EXPECT_TRUE(tester->matches_reference());
  }

  void expect_refused(const Tensor& input, const Tensor& out) {
    for (const auto& tester : operators(input, out)) EXPECT_TRUE(refuses(*tester, {"out"}));
  }

  static testing::AssertionResult refuses(OperatorTester& tester, Words words) {
    words.emplace_back("overlaps");
    return tester.refuses_when_run(SYLVITE_INVALID_ARGUMENT, words);
  }

  Tensor square(std::int64_t row, std::int64_t column) {
    return array_.slice(0, row, row + kSize).slice(1, column, column + kSize);
  }

  const Tensor array_ = random_.reals({f32, {2 * kSize, 2 * kSize}});
};
SYLVITE_ON_BACKENDS(Overlap, kMatmulBackends);

TEST_P(Overlap, NeighbouringColumnBlocksWork) {
  expect_accepted(square(0, 0), square(0, kSize));
  expect_accepted(square(0, kSize), square(0, 0));
  expect_accepted(square(3, kSize), square(5, 0));
}

TEST_P(Overlap, NeighbouringRowBlocksWork) {
  expect_accepted(square(0, 0), square(kSize, 0));
  expect_accepted(square(kSize, 2), square(0, 1));
}

TEST_P(Overlap, OutputThatSharesOneElementWithAnInputIsRefused) {
  expect_refused(square(0, 0), square(kSize - 1, kSize - 1));
  expect_refused(square(0, kSize - 1), square(kSize - 1, 0));
}

TEST_P(Overlap, OutputThatIsAnInputShiftedIsRefused) {
  expect_refused(square(0, 0), square(0, 1));
  expect_refused(square(1, 0), square(0, 0));
}

TEST_P(Overlap, OutputThatIsAnInputTransposedOrMirroredIsRefused) {
  expect_refused(square(0, 0), square(0, 0).as_strided({kSize, kSize}, {1, 2 * kSize}));
  expect_refused(square(0, 0), square(kSize, 0).as_strided({kSize, kSize}, {-2 * kSize, 1}));
}

TEST_P(Overlap, OutputThatOverlapsItselfIsRefused) {
  for (const Strides& strides : {Strides{0, 1}, {kSize, 0}, {1, 1}, {kSize - 1, 1}, {-2, 3}}) {
    expect_refused(square(0, 0), Tensor::strided(f32, {kSize, kSize}, strides));
  }
}

TEST_P(Overlap, OnlyTheScanWorksInPlace) {
  const Tensor a = square(0, 0);
  EXPECT_TRUE(logcumsumexp(a, 1).into(a).matches_reference());
  EXPECT_TRUE(refuses(matmul(a, a).into(a), {"out", "a"}));
  EXPECT_TRUE(refuses(embedding_bag(a, Tensor(i32, {kSize, 1}).fill(0), std::nullopt).into(a),
                      {"out", "weight"}));
}

TEST_P(Overlap, ScanInPlaceMustNotOverlapItself) {
  const Tensor repeating = Tensor::strided(f32, {3, 4}, {0, 1}).fill(1);
  EXPECT_TRUE(refuses(logcumsumexp(repeating, 1).in_place(), {"out"}));
}

TEST_P(Overlap, EmptyTensorsOverlapNothing) {
  const Tensor out = square(0, 0);
  EXPECT_TRUE(matmul(out.slice(1, 0, 0), out.slice(0, 0, 0)).into(out).matches_reference());
}

TEST_P(Overlap, OptionalTensorsOfABagAreCheckedToo) {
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

TEST_P(Overlap, GradientsOfABagMayBeBlocksOfOneArrayWithItsInputs) {
  const Tensor indices = random_.integers({i32, {kSize, kSize}}, 0, kSize - 1);
  BagBackwardTester tester(context_, square(0, 0), {square(0, kSize), indices});
  tester.beside({.per_sample_weights = square(kSize, 0)});
  EXPECT_TRUE(tester.into(square(kSize, kSize)).matches_reference());
  EXPECT_TRUE(
      refuses(tester.beside({}).into(square(kSize - 1, 0)), {"gradients->weight", "grad_out"}));
}

TEST_P(Overlap, LongColumnBlocksWithDifferentRowStepsWork) {
  constexpr std::int64_t kBags = 200'000;
  const Tensor array = Tensor(f32, {4 * kBags, 2}).fill(1);
  const Tensor every_fourth_row = array.slice(1, 1, 2).as_strided({kBags, 1}, {8, 1});
  auto tester = embedding_bag(array.slice(1, 0, 1), Tensor(i32, {kBags, 0}), std::nullopt);
  EXPECT_TRUE(tester.into(every_fourth_row).matches_reference());
}

}  // namespace
}  // namespace sylvite_test
