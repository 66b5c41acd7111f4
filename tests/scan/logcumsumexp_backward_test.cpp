// What logcumsumexp_backward computes, and what it refuses.
#include <algorithm>
#include <cmath>

#include "harness/tensors/shape_only.h"
#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {
namespace {

class LogcumsumexpBackward : public ScanTest {
 protected:
  LogcumsumexpTester backward(const Tensor& grad_out, const Tensor& input, std::int64_t dim = 0) {
    return {context_, input, dim, grad_out};
  }

  LogcumsumexpTester backward(Dtype dtype, const Values& x, const Values& g) {
    return backward(Tensor::vector(dtype, g), Tensor::vector(dtype, x));
  }

  LogcumsumexpTester scan_of(const Tensor& input, std::int64_t dim, Layout layout) override {
    const Tensor grad_out = random_.reals({input.dtype(), input.shape(), layout}, lowest_g_, 1);
    LogcumsumexpTester tester = backward(grad_out, input, dim);
    tester.out_layout(layout);
    return tester;
  }

  // Whether gradients that cancel exactly reach an infinite entry is left open.
  void keep_gradients_positive() { lowest_g_ = 0.25; }

 private:
  double lowest_g_ = -1;
};
SYLVITE_ON_BACKENDS(LogcumsumexpBackward, kKernelBackends);

void expect_about(LogcumsumexpTester tester, const Values& values, double tolerance) {
  ASSERT_TRUE(tester.matches_reference());
  Expected expected = exactly(tester.result().shape(), values);
  for (Bounded& element : expected.elements) element.tolerance = tolerance;
  EXPECT_NO_THROW(check_matches("grad_input", tester.result(), expected));
}

// The sum of g times the forward reference, without the exclusive scan's empty sum.
Wide loss(const Values& g, const LogcumsumexpArguments& arguments) {
  const Expected y = logcumsumexp_reference(arguments);
  Wide sum = 0;
  for (std::size_t i = 0; i < g.size(); ++i) {
    if (y.elements[i].value != -kInf) sum += g[i] * y.elements[i].value;
  }
  return sum;
}

Values finite_differences(const Values& g, LogcumsumexpArguments arguments) {
  constexpr double kStep = 0x1p-18;
  const Values x = arguments.input.values();
  arguments.input = Tensor(f64, arguments.input.shape());
  Values gradient;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto loss_after = [&](double step) {
      Values moved = x;
      moved[i] += step;
      arguments.input.assign(moved);
      return loss(g, arguments);
    };
    gradient.push_back(static_cast<double>((loss_after(kStep) - loss_after(-kStep)) / (2 * kStep)));
  }
  return gradient;
}

TEST_P(LogcumsumexpBackward, MatchesFiniteDifferences) {
  const Tensor input = random_.reals({f64, {3, 19}}, -12, 12);
  const Tensor grad_out = random_.reals({f64, input.shape()});
  for (const std::int64_t dim : {0, 1}) {
    for (const bool reverse : {false, true}) {
      for (const bool exclusive : {false, true}) {
        expect_about(backward(grad_out, input, dim).reverse(reverse).exclusive(exclusive),
                     finite_differences(grad_out.values(), {input, dim, reverse, exclusive}), 1e-9);
      }
    }
  }
}

TEST_P(LogcumsumexpBackward, ReverseAndExclusiveChooseTheSteps) {
  for (const Dtype dtype : kFloatTypes) {
    auto tester = backward(dtype, {-kInf, 0, -kInf, -kInf}, {1, 2, 4, 8});
    expect_about(tester, {0, 14, 0, 0}, 1e-5);
    expect_about(tester.exclusive(), {0, 12, 0, 0}, 1e-5);
    expect_about(tester.reverse(), {0, 1, 0, 0}, 1e-5);
    expect_about(tester.exclusive(false), {0, 3, 0, 0}, 1e-5);
  }
}

TEST_P(LogcumsumexpBackward, MinusInfinityGetsZero) {
  for (const Dtype dtype : kFloatTypes) {
    expect_about(backward(dtype, {-kInf, -kInf, 1}, {0, 0, 1}), {0, 0, 1}, 1e-6);
    EXPECT_TRUE(backward(dtype, {-kInf, -kInf}, {kNaN, kInf}).gives({0, 0}));
    EXPECT_TRUE(backward(dtype, {1, -kInf, kNaN}, {1, 1, 1}).gives({kNaN, 0, kNaN}));
  }
}

TEST_P(LogcumsumexpBackward, InfinityTakesAllOfItsStepsGradients) {
  for (const Dtype dtype : kFloatTypes) {
    expect_about(backward(dtype, {0, kInf, 0}, {2, 4, 8}), {2, kNaN, 0}, 1e-6);
    expect_about(backward(dtype, {0, kInf, 0}, {2, 0, 0}), {2, 0, 0}, 1e-6);
    expect_about(backward(dtype, {0, kInf}, {2, 4}).exclusive(), {4, 0}, 1e-6);
  }
}

TEST_P(LogcumsumexpBackward, LargeEntriesShareTheirGradient) {
  expect_about(backward(f32, {1e8, 1e8, 1e8}, {1, 1, 1}), {11.0 / 6, 5.0 / 6, 1.0 / 3}, 1e-6);
  expect_about(backward(f32, {1e9, 2e9}, {1, 1}), {1, 1}, 1e-6);
  for (const Dtype dtype : kFloatTypes) {
    const double top = largest(dtype);
    expect_about(backward(dtype, {-top, -top, top, top, -top}, {1, 2, 4, 8, 16}), {2, 1, 16, 12, 0},
                 1e-5);
  }
}

TEST_P(LogcumsumexpBackward, NonFiniteGradientReachesEveryEarlierEntry) {
  for (const Dtype dtype : kFloatTypes) {
    expect_about(backward(dtype, {0, 1, 2}, {1, kNaN, 1}), {kNaN, kNaN, 0.6652},
                 1e-4 + ulp(dtype, 0.5));
    EXPECT_TRUE(backward(dtype, {0, 1, 2}, {1, -kInf, 0}).gives({-kInf, -kInf, 0}));
    for (const double slope : {0.0, 0.5}) {
      Values g(9000, 1);
      g[7001] = kNaN;
      EXPECT_TRUE(backward(dtype, ramp(std::ssize(g), 0, slope), g).matches_reference());
    }
  }
}

TEST_P(LogcumsumexpBackward, SmallestAndLargestGradients) {
  for (const Dtype dtype : {bf16, f32, f64}) {
    const Tensor input = random_.reals({dtype, {40, 20}}, -20, 20);
    for (const double size :
         dtype == f64 ? Values{0x1p-969, -0x1p1000} : Values{0x1p-79, -0x1p110}) {
      const Tensor grad_out = random_.reals({dtype, input.shape()}, size / 2, size);
      EXPECT_TRUE(backward(grad_out, input, 1).matches_reference());
    }
  }
}

TEST_P(LogcumsumexpBackward, EverySpecialSequenceAcrossVectorAndBlockBoundaries) {
  keep_gradients_positive();
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [lead, spacing] : {std::pair{0, 1}, {6, 1}, {3, 14}}) {
      for (const bool turned : {false, true}) {
        if (!is_sampled(5)) continue;
        ASSERT_TRUE(match_as_rows_and_columns(dtype, kSpecialSequences,
                                              special_sequences(lead, spacing), turned, turned));
      }
    }
  }
}

TEST_P(LogcumsumexpBackward, SpecialSequencesAcrossTheSegmentsOfALongRow) {
  keep_gradients_positive();
  expect_for_seeds(24, [&] {
    Values values;
    append_special_sequence(values, random_.integer(0, kSpecialSequences - 1), 4096);
    auto tester = scan(random_.pick(kFloatTypes), values).reverse(random_.chance(0.5));
    return tester.exclusive(random_.chance(0.5)).matches_reference();
  });
}

TEST_P(LogcumsumexpBackward, RampsOfEverySlope) {
  for (const Dtype dtype : kFloatTypes) {
    EXPECT_TRUE(match_as_rows_and_columns(dtype, kRamps, ramps_of_every_slope(1100)));
  }
}

// Equal gradients leave no cancellation to hide a drift.
TEST_P(LogcumsumexpBackward, LongRampsDoNotDrift) {
  constexpr std::int64_t kLength = 70000;
  for (const Dtype dtype : {f32, f64}) {
    for (const double slope : {0.0, 0.001, -0.001, 1.0}) {
      if (!is_sampled(3)) continue;
      EXPECT_TRUE(
          backward(dtype, ramp(kLength, 0, slope), Values(kLength, 0.1)).matches_reference());
    }
  }
}

// On CUDA, the sums of this row's tiles fill more than one tile themselves.
TEST_P(LogcumsumexpBackward, LongTailOfSmallTermsIsKept) {
  Values x(1100000, -20);
  x.front() = 0;
  EXPECT_TRUE(backward(f32, x, Values(x.size(), 1)).matches_reference());
}

TEST_P(LogcumsumexpBackward, HalfTypesAccumulateInF32) {
  for (const Dtype dtype : kHalfTypes) {
    Values x(4096, -kInf);
    x.front() = 0;
    auto tester = backward(dtype, x, Values(x.size(), 1));
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_EQ(tester.result().values().front(), 4096);
  }
}

TEST_P(LogcumsumexpBackward, HugeMagnitudesStayAccurate) {
  constexpr std::int64_t kRows = 18;
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [low, high] : huge_ranges(dtype)) {
      if (!is_sampled(5)) continue;
      const Values values = random_.reals({dtype, {kRows, 150}}, low, high).values();
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kRows, values)) << low << " to " << high;
    }
  }
}

TEST_P(LogcumsumexpBackward, HugeMagnitudesAcrossTheSegmentsOfALongRow) {
  for (const Dtype dtype : {f32, f64}) {
    for (const double centre : {1e4, -1e7, 1e9, -3e38}) {
      const Tensor input = random_.reals({dtype, {10000}}, centre - 20, centre + 20);
      EXPECT_TRUE(scan(dtype, input.values()).matches_reference());
    }
  }
}

TEST_P(LogcumsumexpBackward, ScalarsAndEmptyTensors) {
  for (const Dtype dtype : kFloatTypes) {
    auto tester = backward(Tensor(dtype, {}).fill(3), Tensor(dtype, {}).fill(2.5), -1);
    expect_about(tester, {3}, 1e-6);
    EXPECT_TRUE(tester.exclusive().gives({0}));
  }
  for (const std::int64_t dim : {0, 1, 2}) {
    EXPECT_TRUE(backward({f32, {3, 0, 2}}, {f32, {3, 0, 2}}, dim).gives({}));
  }
}

TEST_P(LogcumsumexpBackward, EveryShortLength) {
  for (std::int64_t length = 1; length <= 70; ++length) {
    for (const Dtype dtype : kFloatTypes) {
      if (!is_sampled(13)) continue;
      const Tensor input = random_.reals({dtype, {3, length}}, -20, 20);
      ASSERT_TRUE(every_direction_matches(input, 1));
      ASSERT_TRUE(every_direction_matches(input, 0));
    }
  }
}

TEST_P(LogcumsumexpBackward, FewLongAndManyShortSequences) {
  for (const auto& [shape, dim] : kLongAndShortScans) {
    for (const auto& [dtype, turned] : {std::pair{f32, true}, {bf16, false}}) {
      if (!is_sampled(3)) continue;
      auto tester = scan_of(random_.reals({dtype, shape}, -20, 20), dim, Layout::row_major);
      EXPECT_TRUE(tester.reverse(turned).exclusive(turned).matches_reference());
    }
  }
}

TEST_P(LogcumsumexpBackward, EveryLayoutOfEachTensor) {
  const Shape shape = {2, 35, 18};
  for (const Layout x : kLayouts) {
    const Tensor input = random_.reals({f32, shape, x, Fence::before}, -20, 20);
    for (const Layout g : kLayouts) {
      const Tensor grad_out = random_.reals({f32, shape, g});
      for (const Layout out : kLayouts) {
        if (!is_sampled(7)) continue;
        ASSERT_TRUE(
            backward(grad_out, input, random_.integer(0, 2)).out_layout(out).matches_reference());
      }
    }
  }
}

TEST_P(LogcumsumexpBackward, RefusesTypesThatAreNotReal) {
  for (const Dtype dtype : {c64, c128, i32, boolean}) {
    for (const Shape& shape : {Shape{3}, Shape{0}, Shape{}}) {
      EXPECT_TRUE(backward({dtype, shape}, {dtype, shape})
                      .refuses(SYLVITE_UNSUPPORTED, {"input", name_of(dtype)}));
    }
  }
}

TEST_P(LogcumsumexpBackward, RefusesDimOutOfRange) {
  const Tensor empty(f32, {0, 5});
  for (const std::int64_t dim : {2, -3}) {
    EXPECT_TRUE(backward(empty, empty, dim)
                    .refuses(SYLVITE_INVALID_ARGUMENT, {"dim", std::to_string(dim)}));
  }
}

TEST_P(LogcumsumexpBackward, RefusesGradientsThatAreUnlikeTheInput) {
  const Tensor input(f16, {3});
  for (const auto& [unlike, word] :
       {std::pair{Tensor(f16, {4}), "(4"}, {{f16, {3, 1}}, "(3, 1)"}, {{f32, {3}}, "f32"}}) {
    EXPECT_TRUE(backward(unlike, input).refuses(SYLVITE_INVALID_ARGUMENT, {"grad_out", word}));
    EXPECT_TRUE(backward(input, input)
                    .into(unlike)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"grad_input", word}));
  }
}

TEST_P(LogcumsumexpBackward, RefusesToWorkInPlace) {
  const Tensor input = Tensor(f32, {3}).fill(1);
  const Tensor grad_out = Tensor(f32, {3}).fill(1);
  auto tester = backward(grad_out, input);
  EXPECT_TRUE(
      tester.into(input).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"grad_input overlaps input"}));
  EXPECT_TRUE(tester.into(grad_out).refuses_when_run(SYLVITE_INVALID_ARGUMENT,
                                                     {"grad_input overlaps grad_out"}));
}

TEST(LogcumsumexpBackwardShape, NamesWhatEitherArgumentKnows) {
  constexpr std::int64_t kSymbol = -2;
  const ShapeOnly input(bf16, {kSymbol, kSymbol, 7});
  const ShapeOnly grad_out(bf16, {kSymbol, 5, SYLVITE_UNKNOWN_SIZE});
  sylvite_shape shape = {};
  ASSERT_TRUE(succeeded(sylvite_logcumsumexp_backward_shape(grad_out, input, 1, &shape, nullptr)));
  EXPECT_EQ(sizes_of(shape), (Shape{kSymbol, 5, 7}));
  EXPECT_TRUE(failed(sylvite_logcumsumexp_backward_shape(grad_out, input, 1, nullptr, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"grad_input", "null"}));
}

}  // namespace
}  // namespace sylvite_test
