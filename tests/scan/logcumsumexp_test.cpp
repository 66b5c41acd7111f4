// What logcumsumexp computes, and what it refuses.
#include <algorithm>
#include <cmath>

#include "harness/calls/sample_calls.h"
#include "harness/host_allocator.h"
#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {
namespace {

using Logcumsumexp = ScanTest;
SYLVITE_ON_BACKENDS(Logcumsumexp, kKernelBackends);

double last_of(const OperatorTester& tester) { return tester.result().values().back(); }

TEST_P(Logcumsumexp, ReverseAndExclusiveChooseThePrefix) {
  for (const Dtype dtype : kFloatTypes) {
    auto tester = scan(dtype, {-kInf, 3, -kInf, -kInf});
    EXPECT_TRUE(tester.gives({-kInf, 3, 3, 3}));
    EXPECT_TRUE(tester.exclusive().gives({-kInf, -kInf, 3, 3}));
    EXPECT_TRUE(tester.reverse().gives({3, -kInf, -kInf, -kInf}));
    EXPECT_TRUE(tester.exclusive(false).gives({3, 3, -kInf, -kInf}));
  }
}

TEST_P(Logcumsumexp, SpecialValuesFollowThePrefix) {
  for (const Dtype dtype : kFloatTypes) {
    EXPECT_TRUE(scan(dtype, {-kInf, -kInf, 1}).gives({-kInf, -kInf, 1}));
    EXPECT_TRUE(scan(dtype, {kNaN, 0}).gives({kNaN, kNaN}));
    EXPECT_TRUE(scan(dtype, {kInf, kInf, 0}).gives({kInf, kInf, kInf}));
    EXPECT_TRUE(scan(dtype, {kInf, -kInf, kNaN, kInf}).gives({kInf, kInf, kNaN, kNaN}));
  }
}

TEST_P(Logcumsumexp, EverySpecialSequenceAcrossVectorAndBlockBoundaries) {
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [lead, spacing] : {std::pair{0, 1}, {6, 1}, {13, 1}, {62, 1}, {3, 17}}) {
      const Values values = special_sequences(lead, spacing);
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kSpecialSequences, values));
    }
  }
}

TEST_P(Logcumsumexp, SpecialSequencesAcrossTheSegmentsOfALongRow) {
  expect_for_seeds(24, [&] {
    Values values;
    append_special_sequence(values, random_.integer(0, kSpecialSequences - 1), 16384);
    auto tester = scan(random_.pick(kFloatTypes), values).reverse(random_.chance(0.5));
    return tester.exclusive(random_.chance(0.5)).matches_reference();
  });
}

TEST_P(Logcumsumexp, OneSpecialValueAnywhereInAFiniteRow) {
  constexpr std::int64_t kLength = 140;
  for (const Dtype dtype : kFloatTypes) {
    for (const double special : {-kInf, kInf, kNaN}) {
      Values values = random_.reals({dtype, {kLength, kLength}}).values();
      for (std::int64_t row = 0; row < kLength; ++row) values[row * kLength + row] = special;
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kLength, values));
    }
  }
}

TEST_P(Logcumsumexp, OneFiniteEntryIsReturnedExactly) {
  constexpr std::int64_t kRows = 300;
  constexpr std::int64_t kLength = 70;
  for (const Dtype dtype : kFloatTypes) {
    const double lowest = std::log(smallest_normal(dtype));
    const double highest = std::log(largest(dtype));
    Values values(kRows * kLength, -kInf);
    for (std::int64_t row = 0; row < kRows; ++row) {
      const double exponent = row % 2 == 0 ? random_.real(lowest, highest) : random_.real(-3, 5);
      values[row * kLength + row % kLength] = random_.pick({-1, 1}) * std::exp(exponent);
    }
    EXPECT_TRUE(match_as_rows_and_columns(dtype, kRows, values));
  }
}

TEST_P(Logcumsumexp, OneFiniteEntryIsCarriedExactlyAlongALongRow) {
  for (const Dtype dtype : kFloatTypes) {
    Values values(100000, -kInf);
    values[40001] = 0.001234;
    EXPECT_TRUE(every_direction_matches(Tensor::vector(dtype, values), 0));
  }
}

TEST_P(Logcumsumexp, SteepRampNeverUnderflows) {
  for (const Dtype dtype : {f32, f64}) {
    auto tester = scan(dtype, ramp(4096, 0, 1));
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_NEAR(last_of(tester), 4095.4587, 0.002);
  }
}

TEST_P(Logcumsumexp, RampsOfEverySlope) {
  for (const Dtype dtype : kFloatTypes) {
    EXPECT_TRUE(match_as_rows_and_columns(dtype, kRamps, ramps_of_every_slope(1000)));
  }
}

TEST_P(Logcumsumexp, GentleRampDoesNotDrift) {
  for (const Dtype dtype : kFloatTypes) {
    EXPECT_TRUE(scan(dtype, ramp(100000, 0, 0.001)).matches_reference());
  }
}

TEST_P(Logcumsumexp, LongTailOfSmallTermsIsKept) {
  Values values(1000001, -20);
  values.front() = 0;
  for (const Dtype dtype : {f32, f64}) {
    auto tester = scan(dtype, values);
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_NEAR(last_of(tester), 0.00205903, 5e-7);
  }
}

TEST_P(Logcumsumexp, UniformLogProbabilitiesSumToOne) {
  for (const Dtype dtype : {f32, f64}) {
    for (const std::int64_t n : {1000, 10000, 100000, 1000000}) {
      const Wide log_n = std::log(static_cast<Wide>(n));
      const double x = round_to(dtype, static_cast<double>(-log_n));
      auto tester = scan(dtype, Values(n, x));
      EXPECT_TRUE(tester.matches_reference());
      EXPECT_NEAR(last_of(tester), static_cast<double>(x + log_n),
                  logcumsumexp_tolerance(dtype, 0));
    }
  }
}

TEST_P(Logcumsumexp, HalfTypesAccumulateInF32) {
  auto row = scan(f16, Values(1000000, 0));
  EXPECT_TRUE(row.matches_reference());
  EXPECT_EQ(last_of(row), 13.8125);

  auto columns = logcumsumexp(Tensor(bf16, {5000, 2}).fill(0), 0);
  EXPECT_TRUE(columns.matches_reference());
  EXPECT_EQ(last_of(columns), 8.5);
}

TEST_P(Logcumsumexp, LargeF64ValuesAreToldApart) {
  EXPECT_TRUE(scan(f64, {1e9, 1e9 - 1000}).gives({1e9, 1e9}));
}

TEST_P(Logcumsumexp, HugeMagnitudesStayAccurate) {
  constexpr std::int64_t kRows = 18;
  const Shape shape = {kRows, 200};
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [low, high] : huge_ranges(dtype)) {
      if (!is_sampled(2)) continue;
      const Values values = random_.reals({dtype, shape}, low, high).values();
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kRows, values)) << low << " to " << high;
    }
  }
}

TEST_P(Logcumsumexp, HugeMagnitudesAcrossTheSegmentsOfALongRow) {
  for (const Dtype dtype : {f32, f64}) {
    for (const double centre : {1e4, -1e7, 1e9, -3e38}) {
      const Tensor input = random_.reals({dtype, {70000}}, centre - 5, centre + 5);
      EXPECT_TRUE(logcumsumexp(input).matches_reference());
    }
  }
}

TEST_P(Logcumsumexp, LargestFiniteValuesDoNotOverflow) {
  for (const Dtype dtype : kFloatTypes) {
    const double top = largest(dtype);
    EXPECT_TRUE(scan(dtype, {-top, -top, top, top, -top}).gives({-top, -top, top, top, top}));
  }
}

TEST_P(Logcumsumexp, ScalarIsCopied) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t dim : {0, -1}) {
      auto tester = logcumsumexp(Tensor(dtype, {}).fill(2.5), dim);
      EXPECT_TRUE(tester.gives({2.5}));
      EXPECT_TRUE(tester.exclusive().gives({-kInf}));
    }
  }
}

TEST_P(Logcumsumexp, EmptyTensors) {
  for (const std::int64_t dim : {0, 1, 2}) {
    EXPECT_TRUE(logcumsumexp({f32, {3, 0, 2}}, dim).gives({}));
  }
}

TEST_P(Logcumsumexp, EveryShortLength) {
  for (const Dtype dtype : kFloatTypes) {
    for (std::int64_t length = 1; length <= 70; ++length) {
      if (!is_sampled(3)) continue;
      ASSERT_TRUE(every_direction_matches(random_.reals({dtype, {3, length}}, -5, 5), 1));
      ASSERT_TRUE(every_direction_matches(random_.reals({dtype, {3, length}}, -5, 5), 0));
    }
  }
}

TEST_P(Logcumsumexp, EveryDimOfEveryLayout) {
  for (const Layout layout : kLayouts) {
    const Tensor input = random_.reals({f32, {3, 18, 2, 21}, layout, Fence::before}, -5, 5);
    for (std::int64_t dim = -4; dim < 4; ++dim) {
      for (const Layout out : kLayouts) {
        if (!is_sampled(11)) continue;
        ASSERT_TRUE(logcumsumexp(input, dim).out_layout(out).matches_reference());
      }
    }
  }
}

TEST_P(Logcumsumexp, HighestRank) {
  const Shape shape = {2, 1, 2, 2, 1, 3, 2, 1, 2, 2, 1, 2, 2, 1, 2, 2};
  const Tensor input = random_.reals({f32, shape, Layout::column_major});
  for (std::int64_t dim = 0; dim < SYLVITE_MAX_RANK; ++dim) {
    if (!is_sampled(13)) continue;
    EXPECT_TRUE(logcumsumexp(input, dim).matches_reference());
  }
}

TEST_P(Logcumsumexp, FewLongAndManyShortSequences) {
  for (const auto& [shape, dim] : kLongAndShortScans) {
    EXPECT_TRUE(every_direction_matches(random_.reals({f32, shape}, -8, 8), dim));
  }
}

// CUDA reads these as 128-bit vectors, from the far end, in tiles of up to 4096 steps.
TEST_P(Logcumsumexp, ReversedAlignedRowsOfSeveralTiles) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Shape& shape : {Shape{4104}, {3, 4096 + 2048}, {2, 8192}, {12296}}) {
      if (!is_sampled(3)) continue;
      const Tensor input = random_.reals({dtype, shape}, -8, 8);
      auto tester = logcumsumexp(input, -1).reverse();
      EXPECT_TRUE(tester.matches_reference());
      EXPECT_TRUE(tester.exclusive().in_place().matches_reference());

      const Tensor backwards = random_.reals({dtype, shape, Layout::reversed}, -8, 8);
      EXPECT_TRUE(scan_of(backwards, -1, Layout::reversed).matches_reference());
    }
  }
}

TEST_P(Logcumsumexp, InPlace) {
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [shape, dim] : kLongAndShortScans) {
      if (!is_sampled(5)) continue;
      auto tester = logcumsumexp(random_.reals({dtype, shape}, -8, 8), dim).in_place();
      EXPECT_TRUE(tester.matches_reference());
      EXPECT_TRUE(tester.reverse().exclusive().matches_reference());
    }
  }
}

TEST_P(Logcumsumexp, RefusesIntegersAndBoolOfAnyShape) {
  for (const Dtype dtype : {u8, i8, i32, i64, boolean}) {
    for (const Shape& shape : {Shape{3}, Shape{0}, Shape{}}) {
      EXPECT_TRUE(
          logcumsumexp({dtype, shape}).refuses(SYLVITE_UNSUPPORTED, {"input", name_of(dtype)}));
    }
  }
}

TEST_P(Logcumsumexp, RefusesDimOutOfRange) {
  for (const Shape& shape : {Shape{4, 5}, Shape{0, 5}, Shape{}}) {
    const std::int64_t rank = std::max<std::int64_t>(std::ssize(shape), 1);
    for (const std::int64_t dim : Shape{rank, -rank - 1, 1LL << 32, INT64_MIN}) {
      EXPECT_TRUE(logcumsumexp({f32, shape}, dim)
                      .refuses(SYLVITE_INVALID_ARGUMENT, {"dim", std::to_string(dim)}));
    }
  }
}

TEST_P(Logcumsumexp, RefusesOutputThatDoesNotFit) {
  auto tester = scan(f16, {1, 2, 3});
  EXPECT_TRUE(tester.into({f16, {4}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "4"}));
  EXPECT_TRUE(tester.into({f16, {3, 1}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out"}));
  EXPECT_TRUE(tester.into({f32, {3}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "f32"}));
}

using ScanInPlace = BackendTest;
SYLVITE_ON_BACKENDS(ScanInPlace, kKernelBackends);

TEST_P(ScanInPlace, MustNotOverlapItself) {
  const Tensor repeating = Tensor::strided(f32, {3, 4}, {0, 1}).fill(1);
  EXPECT_TRUE(logcumsumexp(repeating, 1)
                  .in_place()
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "overlaps"}));
}

// The harness compares an input that is also the output, after a call that has failed.
TEST_P(ScanInPlace, HasAllOfItsScratchBeforeItWrites) {
  const std::int64_t scale = on_simulated_device() ? 1 : 8;
  for (const Dtype dtype : {f16, f64, c64}) {
    for (const auto& [shape, dim] : {std::pair{Shape{9001 * scale}, 0},
                                     {{17, 1500 * scale + 1}, 1},
                                     {{150 * scale, 67}, 1},
                                     {{9, 531 * scale}, 0},
                                     {{1000 * scale, 3}, 1}}) {
      const Tensor x = random_.reals({dtype, shape}, -10, 10);
      const Bytes input = x.bytes();
      auto scan = logcumsumexp(x, dim);
      const Bytes expected = bits_on(context_, scan.into(x));
      for (std::int64_t successes = 0;; ++successes) {
        HostAllocator allocator(GetParam().device);
        allocator.fail_after(successes);
        x.assign_bytes(input);
        const Outcome outcome = scan.on(Context(GetParam(), allocator.options(3))).run();
        scan.on({});
        EXPECT_TRUE(x.bytes() == (outcome.status == SYLVITE_OK ? expected : input))
            << scan.describe();
        if (!allocator.has_failed()) break;
      }
    }
  }
}

}  // namespace
}  // namespace sylvite_test
