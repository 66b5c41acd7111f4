// Offsets past 32 bits, in mappings that stay almost untouched, and the longest promised scans.
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tables_tester.h"
#include "bag/embedding_bag_tester.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"
#include "rows/embedding_renorm_tester.h"
#include "rows/quantised_table_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

using Huge = BackendTest;
SYLVITE_ON_BACKENDS(Huge, kKernelBackends);

using HugeMatmul = BackendTest;
SYLVITE_ON_BACKENDS(HugeMatmul, kMatmulBackends);

constexpr std::int64_t kFarApart = (std::int64_t{1} << 31) + 8;
constexpr std::int64_t kLongestScan = 10'000'000;

// Of small integers, with one dimension's stride past 32 bits.
Tensor far_apart(Random& random, Dtype dtype, const Shape& shape, std::size_t dim) {
  Strides strides = strides_for(shape, Layout::row_major);
  strides[dim] = kFarApart;
  return random.small_integers(Tensor::strided(dtype, shape, strides));
}

TEST_P(Huge, Int32IndexReachesARowPastTwoBillionElements) {
  constexpr std::int64_t kRow = 1 << 25;
  const Tensor weight(f16, {kRow + 1, 64});
  const Values row = random_.reals(weight.slice(0, kRow, kRow + 1)).values();
  for (const std::int32_t mode : kBagModes) {
    auto tester = embedding_bag(weight, Tensor(i32, {1, 1}).fill(kRow), std::nullopt).mode(mode);
    EXPECT_TRUE(tester.with_optional_outputs().gives(row));
  }
}

TEST_P(Huge, TableWithTheMostRows) {
  const Tensor weight(bf16, {INT32_MAX, 1});
  weight.slice(0, INT32_MAX - 1, INT32_MAX).fill(5);
  EXPECT_TRUE(
      embedding_bag(weight, Tensor(i64, {1, 2}).fill(INT32_MAX - 1), std::nullopt).gives({10}));
}

TEST_P(Huge, TableRowStrideOverTheLimitIsRefused) {
  EXPECT_TRUE(
      embedding_bag(far_apart(random_, f16, {2, 4}, 0), Tensor(i32, {1, 1}).fill(1), std::nullopt)
          .refuses_when_run(SYLVITE_UNSUPPORTED, {"weight", std::to_string(kFarApart)}));
}

TEST_P(Huge, BagTensorsWithElementsFarApart) {
  const Tensor indices = Tensor::strided(i32, {2}, {kFarApart}).assign({2, 0});
  const Tensor offsets = Tensor::strided(i32, {2}, {-kFarApart}).assign({0, 1});
  for (const std::size_t dim : {0, 1}) {
    EXPECT_TRUE(embedding_bag(far_apart(random_, f16, {3, 2}, 1), indices, offsets)
                    .per_sample_weights(far_apart(random_, f16, {2}, 0))
                    .into(far_apart(random_, f16, {2, 2}, dim))
                    .matches_reference());
  }
}

TEST_P(HugeMatmul, MatricesFarApart) {
  const Tensor a =
      Tensor::strided(f32, {2, 2, 2}, {kFarApart, 2, 1}).assign({1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_TRUE(matmul(a, a).gives({7, 10, 15, 22, 67, 78, 91, 106}));
}

TEST_P(HugeMatmul, ProductWithAnyDimensionFarApart) {
  const Shape shape = {2, 3, 3};
  const Tensor dense = random_.small_integers({f16, shape});
  for (const std::size_t dim : {0, 1, 2}) {
    const Tensor far = far_apart(random_, f16, shape, dim);
    EXPECT_TRUE(matmul(far, dense).matches_reference());
    EXPECT_TRUE(matmul(dense, far).matches_reference());
    EXPECT_TRUE(matmul(dense, dense).into(far).matches_reference());
  }
}

TEST_P(HugeMatmul, HalfOperandFarApart) {
  for (const std::size_t far_dim : {0, 1}) {
    const Tensor far = far_apart(random_, f16, {2, 2}, far_dim);
    EXPECT_TRUE(matmul(random_.small_integers({f16, {64, 2}}), far).matches_reference());
    EXPECT_TRUE(matmul(far, random_.small_integers({f16, {2, 64}})).matches_reference());
  }
}

// Cut into even slices, it would leave a last one of a single element.
TEST_P(Huge, DotProductOfManySlices) {
  if (on_simulated_device()) GTEST_SKIP() << "too slow to simulate";
  const Tensor x = random_.small_integers({f64, {(1 << 26) + 1}});
  EXPECT_TRUE(matmul(x, x).matches_reference());
}

// Each stride fits in 32 bits, but the offsets that they add up to do not.
Tensor spread_out(Random& random) {
  return random.small_integers(Tensor::strided(f32, {20, 20}, {1 << 28, 1}));
}

TEST_P(Huge, StridesWhoseMultiplesPassThirtyTwoBits) {
  const Tensor input = spread_out(random_);
  const Tensor indices = random_.integers({i32, {20, 5}}, 0, 19);
  EXPECT_TRUE(logcumsumexp(input, 0).into(spread_out(random_)).matches_reference());
  EXPECT_TRUE(logcumsumexp(input, 1).into(spread_out(random_)).matches_reference());
  EXPECT_TRUE(
      embedding_bag(input, indices, std::nullopt).into(spread_out(random_)).matches_reference());
}

TEST_P(Huge, TablesWhoseRowsLiePastThirtyTwoBits) {
  const Tensor table = spread_out(random_);
  const EmbeddingBagArguments forward = {table, random_.integers({i32, {20, 20}}, 0, 19)};
  // One gradient at a time, since four such tensors would fill a card.
  BagBackwardTester backward(context_, spread_out(random_), forward);
  EXPECT_TRUE(backward.into(spread_out(random_)).matches_reference());
  EXPECT_TRUE(backward.of_per_sample_weights().into(spread_out(random_)).matches_reference());
  EXPECT_TRUE(BagTablesTester(context_, {embedding_bag(table.slice(1, 0, 8), forward.indices, {}),
                                         embedding_bag(table.slice(1, 8, 20), forward.indices, {})})
                  .into(spread_out(random_))
                  .matches_reference());

  // Filled, since only the pages that the host has used are copied back from a device.
  const Tensor packed =
      random_.integers(Tensor::strided(u8, {20, packed_width(k8Bit, 20)}, {1 << 28, 1}), 0, 255);
  ASSERT_TRUE(PackTableTester(context_, table, k8Bit).into(packed).matches_reference());
  EXPECT_TRUE(
      UnpackTableTester(context_, packed, k8Bit).into(spread_out(random_)).matches_reference());
  EXPECT_TRUE(embedding_bag(packed, forward.indices, {}).table_format(k8Bit).matches_reference());
  EXPECT_TRUE(RenormTester(context_, table, forward.indices, 1).matches_reference());
}

TEST_P(HugeMatmul, StridesWhoseMultiplesPassThirtyTwoBits) {
  const Tensor input = spread_out(random_);
  EXPECT_TRUE(matmul(input, input).into(spread_out(random_)).matches_reference());
  EXPECT_TRUE(matmul(input, input).transpose_a().transpose_b().matches_reference());
}

TEST_P(HugeMatmul, ProductBeyondOneBlockInEverySize) {
  const Tensor a = random_.small_integers({f32, {1027, 1031}});
  EXPECT_TRUE(matmul(a, random_.small_integers({f32, {1031, 1033}})).matches_reference());
}

TEST_P(Huge, ScanWithAnyDimensionFarApart) {
  for (const std::size_t far_dim : {0, 1}) {
    for (const std::int64_t dim : {0, 1}) {
      auto tester = logcumsumexp(far_apart(random_, f32, {3, 3}, far_dim), dim);
      EXPECT_TRUE(tester.matches_reference());
      EXPECT_TRUE(tester.in_place().matches_reference());
    }
  }
}

TEST_P(Huge, LongestScanOfNoise) {
  for (const Dtype dtype : {bf16, f32, f64}) {
    // The sum ends near 1, where an ulp of the result is smallest.
    EXPECT_TRUE(logcumsumexp(random_.reals({dtype, {kLongestScan}}, -20, -14)).matches_reference());
  }
}

TEST_P(Huge, LongestScanOfAGentleRamp) {
  Values ramp(kLongestScan);
  for (std::int64_t i = 0; i < kLongestScan; ++i) ramp[i] = -17 + static_cast<double>(i) * 2e-7;
  for (const Dtype dtype : {f32, f64}) {
    EXPECT_TRUE(logcumsumexp(Tensor::vector(dtype, ramp)).matches_reference());
  }
}

// Past e^16 entries, the exact result would round to infinity.
TEST_P(Huge, LongestScanOfTheLargestF16DoesNotOverflow) {
  EXPECT_TRUE(logcumsumexp(Tensor(f16, {kLongestScan}).fill(largest(f16))).matches_reference());
}

}  // namespace
}  // namespace sylvite_test
