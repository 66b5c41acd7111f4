#include "harness/fixture.h"
#include "rows/layer_norm_tester.h"

namespace sylvite_test {
namespace {

using LayerNorm = BackendTest;
SYLVITE_ON_BACKENDS(LayerNorm, kKernelBackends);

TEST_P(LayerNorm, ByHand) {
  const Tensor input = Tensor::vector(f32, {1, 5});
  EXPECT_TRUE(LayerNormTester(context_, input, {.eps = 0}).gives({-1, 1}));
  EXPECT_TRUE(LayerNormTester(context_, input, {.eps = 12}).gives({-0.5, 0.5}));
  EXPECT_TRUE(LayerNormTester(context_, input, {.eps = 3, .rms = true}).gives({0.25, 1.25}));
  EXPECT_TRUE(LayerNormTester(context_, input,
                              {.weight = Tensor::vector(f32, {2, 3}),
                               .bias = Tensor::vector(f32, {10, 20}),
                               .residual = Tensor::vector(f32, {8, 0}),
                               .eps = 0})
                  .gives({12, 17}));
}

TEST_P(LayerNorm, EveryShortWidthAndSomeLongOnes) {
  for (const Dtype dtype : kFloatTypes) {
    for (std::int64_t width = 1; width <= 70; ++width) {
      if (!is_sampled(7)) continue;
      ASSERT_TRUE(
          LayerNormTester(context_, random_.reals({dtype, {3, width}})).matches_reference());
    }
    for (const std::int64_t width : {384, 2048, 2049, 9001}) {
      const Tensor input = random_.reals({dtype, {2, width}});
      EXPECT_TRUE(LayerNormTester(context_, input, {.weight = random_.reals({dtype, {width}})})
                      .matches_reference());
    }
  }
}

TEST_P(LayerNorm, IsAsAccurateWhenTheMeanIsFarLargerThanTheDeviation) {
  for (const Dtype dtype : {f32, f64}) {
    for (const std::int64_t width : {7, 384, 5000}) {
      const Tensor far = random_.reals({dtype, {4, width}}, 1e4 - 1, 1e4 + 1);
      EXPECT_TRUE(LayerNormTester(context_, far).matches_reference());
      EXPECT_TRUE(LayerNormTester(context_, far, {.residual = random_.reals({dtype, {4, width}})})
                      .matches_reference());
    }
  }
}

TEST_P(LayerNorm, WorksOverItsInputOrItsResidual) {
  for (const Dtype dtype : kFloatTypes) {
    const Shape shape = {on_simulated_device() ? 9 : 900, 75};
    const Tensor input = random_.reals({dtype, shape}), residual = random_.reals({dtype, shape});
    for (const Tensor& out : {input, residual}) {
      EXPECT_TRUE(
          LayerNormTester(context_, input, {.residual = residual}).into(out).matches_reference());
    }
  }
}

TEST_P(LayerNorm, ARowThatIsNotFiniteSpoilsOnlyItself) {
  const Tensor input = Tensor(f32, {3, 2}).assign({kNaN, 1, 0, 2, 1, kInf});
  EXPECT_TRUE(LayerNormTester(context_, input, {.eps = 0}).gives({kNaN, kNaN, -1, 1, kNaN, kNaN}));
}

TEST_P(LayerNorm, RefusesWhatDoesNotFit) {
  const auto refuses = [&](const LayerNormOptions& options, const Words& words) {
    return LayerNormTester(context_, {f32, {2, 3}}, options)
        .refuses(SYLVITE_INVALID_ARGUMENT, words);
  };
  EXPECT_TRUE(refuses({.weight = Tensor(f32, {2})}, {"weight", "(2"}));
  EXPECT_TRUE(refuses({.bias = Tensor(f16, {3})}, {"bias", "f16"}));
  EXPECT_TRUE(refuses({.residual = Tensor(f32, {3, 3})}, {"residual", "(3, 3)"}));
  for (const double eps : {-1.0, kNaN, kInf}) EXPECT_TRUE(refuses({.eps = eps}, {"eps"}));
  EXPECT_TRUE(LayerNormTester(context_, {f32, {}}).refuses(SYLVITE_INVALID_ARGUMENT, {"0-D"}));
}

}  // namespace
}  // namespace sylvite_test
