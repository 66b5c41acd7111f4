#include <algorithm>
#include <cmath>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "recurrence/recurrence_tester.h"

namespace sylvite_test {
namespace {

using enum RecurrenceGradientTester::Of;

class Recurrence : public BackendTest {
 protected:
  RecurrenceTester recurrence(const Tensor& a, const Tensor& b,
                              const RecurrenceOptions& options = {}) {
    return {context_, a, b, options};
  }

  // Whole numbers, and no zeros, so every step shows exactly in every later one.
  Tensor signs(Dtype dtype, const Shape& shape) {
    Tensor a = random_.integers({dtype, shape}, 0, 1);
    Values values = a.values();
    for (double& each : values) each = 2 * each - 1;
    return a.assign(values);
  }

  void expect_both_passes(Dtype dtype, const Shape& shape, const Shape& of_a,
                          RecurrenceOptions options) {
    const Tensor a = signs(dtype, of_a), b = random_.integers({dtype, shape}, -1, 1);
    Shape one_step = shape;
    one_step[options.dim] = 1;
    options.initial = random_.integers({dtype, one_step}, -3, 3);
    EXPECT_TRUE(recurrence(a, b, options).matches_reference());
    EXPECT_TRUE(RecurrenceGradientTester(context_, kA, b, a,
                                         random_.integers({dtype, shape}, -1, 1), options)
                    .beside(kB, {dtype, shape})
                    .beside(kInitial, {dtype, one_step})
                    .matches_reference());
  }
};
SYLVITE_ON_BACKENDS(Recurrence, kKernelBackends);

Tensor floats(const Values& values) { return Tensor::vector(f32, values); }
Tensor scalar(double value) { return Tensor(f32, {}).fill(value); }

TEST_P(Recurrence, ByHand) {
  const Tensor a = floats({2, -1, 0.5}), b = floats({1, 2, 3});
  EXPECT_TRUE(recurrence(a, b).gives({1, 1, 3.5}));
  EXPECT_TRUE(recurrence(a, b, {.initial = scalar(10)}).gives({21, -19, -6.5}));
  EXPECT_TRUE(recurrence(a, b, {.reverse = true}).gives({-1, -1, 3}));
  EXPECT_TRUE(recurrence(scalar(0.5), b).gives({1, 2.5, 4.25}));
  EXPECT_TRUE(recurrence(scalar(2), scalar(1), {.initial = scalar(3)}).gives({7}));
}

TEST_P(Recurrence, GradientsByHand) {
  const auto gradient = [&](RecurrenceGradientTester::Of which) {
    return RecurrenceGradientTester(context_, which, floats({1, 1, 1}), floats({2, -1, 0.5}),
                                    floats({21, -19, -6.5}), {.initial = scalar(10)});
  };
  EXPECT_TRUE(gradient(kB).gives({-0.5, 1.5, 1}));
  EXPECT_TRUE(gradient(kA).gives({-5, 31.5, -19}));
  EXPECT_TRUE(gradient(kInitial).gives({-1}));
}

TEST_P(Recurrence, AZeroSeparatesSequencesWhateverTheyHold) {
  EXPECT_TRUE(
      recurrence(floats({1, 0, 1, -0.0}), floats({kNaN, 2, kInf, 3}), {.initial = scalar(kInf)})
          .gives({kNaN, 2, kInf, 3}));
  const auto gradient = [&](RecurrenceGradientTester::Of which, const Values& grad_out) {
    return RecurrenceGradientTester(context_, which, floats(grad_out), floats({0, 1, 0}),
                                    floats({5, 7, 9}), {.initial = scalar(2)});
  };
  EXPECT_TRUE(gradient(kB, {1, 1, kNaN}).gives({2, 1, kNaN}));
  EXPECT_TRUE(gradient(kInitial, {kInf, 1, 1}).gives({0}));
  EXPECT_TRUE(gradient(kA, {1, 1, 3}).gives({4, 5, 21}));
}

// Here the product of the a's underflows long before a segment or a tile ends.
TEST_P(Recurrence, OnlyAZeroStopsWhatIsNotFiniteInALongSequence) {
  for (const Dtype dtype : {f32, f64}) {
    for (const auto& [length, special] : {std::pair(9000, kInf), {9000, kNaN}, {140'000, kInf}}) {
      if (on_simulated_device() && length > 9000) continue;
      Values a(length, -0x1p-10), b(length, 1);
      b[5] = special;
      a[length - 2001] = 0;
      EXPECT_TRUE(
          recurrence(Tensor::vector(dtype, a), Tensor::vector(dtype, b)).matches_reference());
    }
  }
}

TEST_P(Recurrence, EveryWayOfCuttingItUpIsExactOnWholeNumbers) {
  const std::vector<std::pair<Shape, std::int64_t>> cases = {
      {{70, 50}, 1}, {{50, 70}, 0},  {{32, 1100}, 1},   {{300, 40}, 0},
      {{5001}, 0},   {{2100, 3}, 0}, {{2, 600, 20}, 1}, {{900, 3}, 1}};
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [shape, dim] : cases) {
      expect_both_passes(dtype, shape, shape, {.dim = dim, .reverse = random_.chance(0.5)});
    }
  }
}

TEST_P(Recurrence, SequencesOfManyTilesAreExactOnWholeNumbers) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Shape& shape : {Shape{70'000}, {2300, 16}, {300'021}}) {
      if (on_simulated_device() && element_count(shape) > 100'000) continue;
      const Tensor b = random_.integers({dtype, shape}, -1, 1);
      EXPECT_TRUE(
          recurrence(signs(dtype, shape), b, {.reverse = random_.chance(0.5)}).matches_reference());
    }
  }
}

TEST_P(Recurrence, AnAThatIsSharedGetsTheSumOfItsGradients) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Shape& of_a : {Shape{}, {70}, {67, 1}, {3, 1, 1}, {3, 1, 70}, {3, 67, 1}}) {
      if (!is_sampled(5)) continue;
      expect_both_passes(dtype, {3, 67, 70}, of_a, {.dim = random_.integer(1, 2)});
    }
  }
}

TEST_P(Recurrence, IsWithinFourTimesThePlainLoopsWorstError) {
  const std::int64_t length = on_simulated_device() ? 8192 : 200'000;
  for (const double least : {-1.0, 0.0, 0.9, 0.999}) {
    const Tensor a = random_.reals({f32, {length}}, least, 1), b = random_.reals({f32, {length}});
    RecurrenceTester tester = recurrence(a, b);
    ASSERT_TRUE(succeeded(tester.run()));
    const Values as = a.values(), bs = b.values(), ours = tester.result().values();
    double exact = 0, our_error = 0, plain_error = 0;
    float plain = 0;
    for (std::int64_t t = 0; t < length; ++t) {
      exact = as[t] * exact + bs[t];
      plain = static_cast<float>(as[t]) * plain + static_cast<float>(bs[t]);
      our_error = std::max(our_error, std::abs(ours[t] - exact));
      plain_error = std::max(plain_error, std::abs(plain - exact));
    }
    EXPECT_LE(our_error, 4 * plain_error) << least;
  }
}

TEST_P(Recurrence, AHalfsStateIsKeptInF32) {
  for (const Dtype dtype : kHalfTypes) {
    Values b(40, 0.25);
    b.front() = 4096, b.back() = -4096;
    RecurrenceTester tester = recurrence(Tensor(dtype, {}).fill(1), Tensor::vector(dtype, b));
    ASSERT_TRUE(tester.matches_reference());
    EXPECT_EQ(tester.result().values().back(), 9.5);
  }
}

TEST_P(Recurrence, ASharedAIsNeverExpanded) {
  const Tensor b = random_.reals({f32, {4, on_simulated_device() ? 256 : 4096, 64}});
  RecurrenceTester tester({}, random_.reals({f32, {64}}), b, {.dim = 1});
  EXPECT_LT(peak_scratch(tester, GetParam()), b.size() * sizeof(float) / 8);
}

TEST_P(Recurrence, RefusesWhatDoesNotFit) {
  const Tensor b(f32, {2, 3});
  const auto refuses = [&](const Tensor& a, const RecurrenceOptions& options, const Words& words) {
    return recurrence(a, b, options).refuses(SYLVITE_INVALID_ARGUMENT, words);
  };
  EXPECT_TRUE(refuses({f32, {2}}, {}, {"(2)", "(2, 3)", "broadcast"}));
  EXPECT_TRUE(refuses({f64, {3}}, {}, {"a is f64", "b is f32"}));
  EXPECT_TRUE(refuses(b, {.dim = 2}, {"dim is 2", "-2 to 1"}));
  EXPECT_TRUE(refuses(b, {.dim = 1, .initial = Tensor(f32, {3})}, {"initial", "(3)", "(2)"}));
  EXPECT_TRUE(refuses(b, {.initial = b}, {"initial", "(2, 3)"}));
  EXPECT_TRUE(recurrence({i32, {2}}, {i32, {2}}).refuses(SYLVITE_UNSUPPORTED, {"b is int32"}));
  EXPECT_TRUE(RecurrenceGradientTester(context_, kInitial, b, b, b)
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"grad_initial", "no initial"}));
  EXPECT_TRUE(RecurrenceGradientTester(context_, kA, {f32, {3}}, b, b)
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"grad_out", "(2, 3)"}));
}

using HugeRecurrence = Recurrence;
SYLVITE_ON_BACKENDS(HugeRecurrence, kKernelBackends);

TEST_P(HugeRecurrence, OverAMillionSteps) {
  constexpr std::int64_t kSteps = 1'100'000;
  for (const Dtype dtype : {f32, f64}) {
    EXPECT_TRUE(recurrence(random_.reals({dtype, {kSteps}}), random_.reals({dtype, {kSteps}}), {})
                    .matches_reference());
  }
}

TEST_P(HugeRecurrence, AnyDimensionMayBeFarApart) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 31) + 8;
  for (const Dtype dtype : {bf16, f32}) {
    for (const Strides& strides : {Strides{kFar, 1}, {1, kFar}}) {
      const auto far = [&] {
        return random_.integers(Tensor::strided(dtype, {2, 2}, strides), -1, 1);
      };
      for (const std::int64_t dim : {0, 1}) {
        EXPECT_TRUE(recurrence(far(), far(), {.dim = dim}).into(far()).matches_reference());
        for (const Tensor& a : {far(), signs(dtype, {2}), signs(dtype, {2, 1})}) {
          EXPECT_TRUE(RecurrenceGradientTester(context_, kA, far(), a, far(), {.dim = dim})
                          .beside(kB, far())
                          .matches_reference());
        }
      }
    }
  }
}

}  // namespace
}  // namespace sylvite_test
