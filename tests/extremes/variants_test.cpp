// Calls that reach the kernels which few others do. A compiler can get any one of them wrong.
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tester.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

using Variants = BackendTest;
SYLVITE_ON_BACKENDS(Variants, kKernelBackends);

using HugeVariants = BackendTest;
SYLVITE_ON_BACKENDS(HugeVariants, kKernelBackends);

// Rows of whole vectors and others, in short bags and long ones, for each reduction.
std::vector<EmbeddingBagArguments> lookups_of(Dtype dtype, Random& random) {
  std::vector<EmbeddingBagArguments> lookups;
  for (const std::int64_t width : {16, 17}) {
    for (const Shape& entries : {Shape{90, 2}, Shape{2, 40}}) {
      EmbeddingBagArguments sum = {random.reals({dtype, {99, width}}),
                                   random.integers({i64, entries}, 0, 98)};
      lookups.insert(lookups.end(), {sum, sum, sum});
      lookups.end()[-1].mode = SYLVITE_BAG_MAX;
      lookups.end()[-2].per_sample_weights = random.reals({f32, entries});
    }
  }
  return lookups;
}

TEST_P(Variants, BagsAndTheirGradientsBetweenEveryPairOfTypes) {
  for (const Dtype table : kFloatTypes) {
    for (const EmbeddingBagArguments& lookup : lookups_of(table, random_)) {
      for (const Dtype out : {table, accumulator_of(table)}) {
        EmbeddingBagTester forward(context_, lookup);
        ASSERT_TRUE(forward.out_dtype(out).matches_reference());
        BagBackwardTester backward(context_, forward.result(), lookup);
        for (const Dtype gradient : {table, accumulator_of(table)}) {
          ASSERT_TRUE(backward.after_forward().out_dtype(gradient).matches_reference());
        }
        if (lookup.per_sample_weights) {
          ASSERT_TRUE(backward.of_per_sample_weights().out_dtype(f32).matches_reference());
        }
      }
    }
  }
}

testing::AssertionResult every_form_matches(const Context& context, Random& random, Dtype dtype,
                                            const Shape& shape) {
  const Tensor input = random.reals({dtype, shape}, -9, 9);
  const Tensor complex = random.reals({dtype == f32 ? c64 : c128, shape}, -9, 9);
  for (LogcumsumexpTester tester : {LogcumsumexpTester(context, input, 0),
                                    {context, complex, 0},
                                    {context, input, 0, random.reals({dtype, shape})}}) {
    if (auto result = tester.matches_reference(); !result) return result;
  }
  return testing::AssertionSuccess();
}

// On CUDA, the sums of a scan's tiles are scanned in tiles too, whose shape depends on their
// number.
TEST_P(Variants, ProductsOfOneRowInEveryType) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t columns : {8, 256}) {
      EXPECT_TRUE(matmul(random_.reals({dtype, {1, 40}}), random_.reals({dtype, {40, columns}}))
                      .matches_reference());
    }
  }
}

TEST_P(Variants, ScansOfAFewTilesAndOfSeveralTilesOfTiles) {
  for (const Dtype dtype : {f32, f64}) {
    EXPECT_TRUE(every_form_matches(context_, random_, dtype, {1300, 16}));
    EXPECT_TRUE(every_form_matches(context_, random_, dtype, {4200, 16}));
  }
  EXPECT_TRUE(logcumsumexp(random_.reals({f32, {8, 1001}}), 1).matches_reference());
}

TEST_P(HugeVariants, ScansOfOverAThousandTiles) {
  for (const Dtype dtype : {f32, f64}) {
    EXPECT_TRUE(every_form_matches(context_, random_, dtype, {1'100'000}));
  }
}

TEST_P(HugeVariants, HalfScanThroughAStandIn) {
  const auto far_apart = [] { return Tensor::strided(f16, {3}, {std::int64_t{1} << 31}).fill(0); };
  EXPECT_TRUE(logcumsumexp(random_.reals(far_apart())).into(far_apart()).matches_reference());
}

}  // namespace
}  // namespace sylvite_test
