#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/fixture.h"
#include "rows/update_rows_tester.h"

namespace sylvite_test {
namespace {

using UpdateRows = BackendTest;
SYLVITE_ON_BACKENDS(UpdateRows, kKernelBackends);

TEST_P(UpdateRows, EachRuleOnRowsWorkedByHand) {
  const auto stepped = [&](sylvite_update_rows_options options, const OptimiserState& state) {
    options.has_eps = 1;
    return UpdateTester(context_, Tensor(f32, {2, 2}).fill(8), Tensor::vector(i32, {1}),
                        Tensor(f32, {1, 2}).assign({1, -7}), 0.5, options, state);
  };
  const auto all = [](const Shape& shape, double value) { return Tensor(f32, shape).fill(value); };
  EXPECT_TRUE(stepped({}, {}).gives({8, 8, 7.5, 11.5}));
  EXPECT_TRUE(stepped({.maximize = 1}, {}).gives({8, 8, 8.5, 4.5}));
  EXPECT_TRUE(stepped({.weight_decay = 0.25}, {}).gives({8, 8, 6.5, 10.5}));
  EXPECT_TRUE(stepped({.rule = SYLVITE_UPDATE_ADAGRAD}, {all({2, 2}, 0)}).gives({8, 8, 7.5, 8.5}));
  EXPECT_TRUE(
      stepped({.rule = SYLVITE_UPDATE_ADAGRAD, .weight_decay = 0.5, .decoupled_weight_decay = 1},
              {all({2, 2}, 0)})
          .gives({8, 8, 5.5, 6.5}));
  // The mean square is 25, and the root of 39 + 25 is 8.
  EXPECT_TRUE(stepped({.rule = SYLVITE_UPDATE_ROWWISE_ADAGRAD}, {all({2}, 39)})
                  .gives({8, 8, 7.9375, 8.4375}));
  EXPECT_TRUE(stepped({.rule = SYLVITE_UPDATE_ADAM, .has_betas = 1, .beta1 = 0.5, .beta2 = 0.75},
                      {all({2, 2}, 0), all({2, 2}, 0)})
                  .gives({8, 8, 7.5, 8.5}));
}

TEST_P(UpdateRows, EachColumnIsSteppedOnceAtEveryWidth) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int32_t rule : kUpdateRules) {
      for (std::int64_t width = 1; width <= 70; width += on_simulated_device() ? 19 : 1) {
        const Tensor weight = random_.reals({dtype, {21, width}});
        EXPECT_TRUE(UpdateTester(context_, weight, distinct_rows({i64, {18}}, 21, random_),
                                 random_.reals({dtype, {18, width}}), 1, {.rule = rule},
                                 state_for(rule, weight, random_))
                        .matches_reference());
      }
    }
  }
}

TEST_P(UpdateRows, ABadOrRepeatedIndexChangesNothing) {
  for (const std::int32_t rule : kUpdateRules) {
    const Tensor weight = random_.reals({f32, {900, 3}});
    const auto refuses = [&](const Values& named, sylvite_status status, const Words& words) {
      // The harness sees that nothing has changed.
      return UpdateTester(context_, weight, Tensor::vector(i64, named),
                          random_.reals({f32, {std::ssize(named), 3}}), 1, {.rule = rule},
                          state_for(rule, weight, random_))
          .refuses_when_run(status, words);
    };
    EXPECT_TRUE(refuses({1, 900}, SYLVITE_INDEX_OUT_OF_RANGE, {"indices[1] is 900"}));
    EXPECT_TRUE(refuses({2, 2, -1}, SYLVITE_INDEX_OUT_OF_RANGE, {"indices[2] is -1"}));
    EXPECT_TRUE(
        refuses({0, 4, 4}, SYLVITE_INVALID_ARGUMENT, {"indices[1] and indices[2] are both 4"}));
    Values many(700);
    std::iota(many.begin(), many.end(), 100);
    many[3] = 799;
    EXPECT_TRUE(
        refuses(many, SYLVITE_INVALID_ARGUMENT, {"indices[3] and indices[699] are both 799"}));
  }
}

TEST_P(UpdateRows, StepsTooSmallForSixteenBitsCountOnAverage) {
  constexpr std::int64_t kSide = 128;
  for (const auto& [dtype, start] :
       {std::pair(bf16, 1.5), {bf16, -96.0}, {f16, 1.5}, {f16, -0x3p-22}, {f16, 0.0}}) {
    const double gap = start == 0 || std::abs(start) < 0x1p-14 ? 0x1p-24 : ulp(dtype, start);
    const auto moved = [&](std::int64_t steps_taken, std::uint64_t seed) {
      UpdateTester tester(context_, Tensor(dtype, {kSide, kSide}).fill(start), std::nullopt,
                          Tensor(f32, {kSide, kSide}).fill(gap / 8), 1,
                          {.steps_taken = steps_taken, .seed = seed});
      EXPECT_TRUE(tester.matches_reference());
      Values each = tester.result().values();
      for (double& value : each) value = (start - value) / gap;
      return each;
    };
    const auto mean_product = [](const Values& a, const Values& b, std::int64_t shift = 0) {
      return std::inner_product(a.begin() + shift, a.end(), b.begin(), 0.0) / (kSide * kSide);
    };
    // An eighth move, whatever their neighbours do, or they did in another step or with another
    // seed.
    const Values first = moved(0, 0);
    EXPECT_EQ(first, moved(0, 0));
    EXPECT_NEAR(mean_product(first, Values(first.size(), 1)), 1.0 / 8, 0.01);
    for (const double both : {mean_product(first, moved(1, 0)), mean_product(first, moved(0, 1)),
                              mean_product(first, first, 1), mean_product(first, first, kSide)}) {
      EXPECT_NEAR(both, 1.0 / 64, 0.005);
    }
  }
}

TEST_P(UpdateRows, AWeightWithoutAGradientKeepsItsValue) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor weight = Tensor(dtype, {1, 7}).assign({kInf, -kInf, kNaN, 0, 0x1p-24, -3, 1024});
    const Values before = weight.values();
    EXPECT_TRUE(UpdateTester(context_, weight, std::nullopt, Tensor(dtype, {1, 7}).fill(0), 1)
                    .gives(before));
  }
}

TEST_P(UpdateRows, RefusesStateAndSettingsThatDoNotFit) {
  const auto refuses = [&](double rate, const sylvite_update_rows_options& options,
                           const OptimiserState& state, const Words& words) {
    return UpdateTester(context_, {f16, {3, 2}}, std::nullopt, {f16, {3, 2}}, rate, options, state)
        .refuses(SYLVITE_INVALID_ARGUMENT, words);
  };
  const Tensor state(f32, {3, 2});
  EXPECT_TRUE(refuses(-1, {}, {}, {"learning_rate", "-1"}));
  EXPECT_TRUE(refuses(kNaN, {}, {}, {"learning_rate"}));
  EXPECT_TRUE(refuses(1, {.rule = 4}, {}, {"rule", "4"}));
  EXPECT_TRUE(refuses(1, {.weight_decay = -1}, {}, {"weight_decay"}));
  EXPECT_TRUE(refuses(1, {.has_betas = 1, .beta2 = 1}, {}, {"beta2"}));
  EXPECT_TRUE(refuses(1, {.steps_taken = -1}, {}, {"steps_taken"}));
  EXPECT_TRUE(refuses(1, {}, {state}, {"squares is given", "SGD"}));
  EXPECT_TRUE(refuses(1, {.rule = SYLVITE_UPDATE_ADAM}, {state}, {"momentum is null", "Adam"}));
  EXPECT_TRUE(refuses(1, {.rule = SYLVITE_UPDATE_ROWWISE_ADAGRAD}, {state}, {"squares", "(3"}));
  EXPECT_TRUE(
      refuses(1, {.rule = SYLVITE_UPDATE_ADAGRAD}, {Tensor(f16, {3, 2})}, {"squares", "f32"}));
}

}  // namespace
}  // namespace sylvite_test
