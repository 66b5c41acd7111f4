#include "harness/fixture.h"
#include "rows/softmax_tester.h"

namespace sylvite_test {
namespace {

using Softmax = BackendTest;
SYLVITE_ON_BACKENDS(Softmax, kKernelBackends);

TEST_P(Softmax, EveryShortWidthAndSomeLongOnes) {
  for (const Dtype dtype : kFloatTypes) {
    for (std::int64_t width = 1; width <= 70; ++width) {
      if (!is_sampled(7)) continue;
      const Tensor input = random_.reals({dtype, {3, width}}, -9, 9);
      ASSERT_TRUE(SoftmaxTester(context_, input).matches_reference());
    }
    for (const std::int64_t width : {128, 2048, 2049, 30522}) {
      const Tensor input = random_.reals({dtype, {2, width}}, -60, 60);
      EXPECT_TRUE(SoftmaxTester(context_, input, {.scale = 0.17}).matches_reference());
    }
  }
}

TEST_P(Softmax, LargeEntriesNeitherOverflowNorLoseAccuracy) {
  for (const Dtype dtype : kFloatTypes) {
    const double most = largest(dtype);
    const Tensor extremes = Tensor(dtype, {2, 2}).assign({most, -most, -most, -most});
    EXPECT_TRUE(SoftmaxTester(context_, extremes, {.scale = 9}).gives({1, 0, 0.5, 0.5}));
    const Tensor far = random_.reals({dtype, {3, 50}}, 1e4, 1e4 + 9);
    EXPECT_TRUE(SoftmaxTester(context_, far, {.scale = 0.3}).matches_reference());
  }
}

TEST_P(Softmax, MaskedRowsGiveZerosAndOthersThatAreNotFiniteGiveNaN) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor input = Tensor(dtype, {4, 2}).assign({-kInf, -kInf, -kInf, 3, kInf, 1, 1, kNaN});
    EXPECT_TRUE(SoftmaxTester(context_, input).gives({0, 0, 0, 1, kNaN, kNaN, kNaN, kNaN}));
  }
}

TEST_P(Softmax, EntriesFromTheLengthOnCountForNothing) {
  const Tensor input = Tensor(f32, {3, 3}).assign({kNaN, 1, 1, 7, kInf, kNaN, 2, 2, kNaN});
  for (const Dtype type : kIndexTypes) {
    EXPECT_TRUE(SoftmaxTester(context_, input, {.lengths = Tensor::vector(type, {0, 1, 2})})
                    .gives({0, 0, 0, 1, 0, 0, 0.5, 0.5, 0}));
  }
}

// As in attention: one length for each sequence, or one for each query.
TEST_P(Softmax, LengthsBroadcastAndItWorksInPlace) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Shape& shape : {Shape{3, 1, 1}, {21}, {}}) {
      const Tensor scores = random_.reals({dtype, {3, 4, 21, 21}});
      SoftmaxTester tester(context_, scores, {.lengths = random_.integers({i32, shape}, 0, 21)});
      EXPECT_TRUE(tester.into(scores).matches_reference());
    }
  }
}

TEST_P(Softmax, RefusesWhatDoesNotFit) {
  const auto with = [&](const SoftmaxOptions& options) {
    return SoftmaxTester(context_, Tensor(f32, {2, 3}).fill(1), options);
  };
  constexpr sylvite_status kInvalid = SYLVITE_INVALID_ARGUMENT;
  EXPECT_TRUE(with({.lengths = Tensor(i64, {3})}).refuses(kInvalid, {"lengths", "(3"}));
  EXPECT_TRUE(with({.scale = kNaN}).refuses(kInvalid, {"scale"}));
  EXPECT_TRUE(with({.lengths = Tensor::vector(i32, {3, 4})})
                  .refuses_when_run(kInvalid, {"lengths[1] is 4", "0 to 3"}));
  EXPECT_TRUE(with({.lengths = Tensor::vector(i64, {-1, 9})})
                  .refuses_when_run(kInvalid, {"lengths[0] is -1"}));
  EXPECT_TRUE(with({.lengths = Tensor::vector(i64, {0, 0x1p32})})
                  .refuses_when_run(kInvalid, {"lengths[1] is 4294967296"}));
}

}  // namespace
}  // namespace sylvite_test
