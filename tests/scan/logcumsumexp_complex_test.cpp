// logcumsumexp of complex numbers.
#include <cmath>
#include <numbers>

#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {
namespace {

using std::numbers::pi;

class ComplexLogcumsumexp : public ScanTest {
 protected:
  Values with_phases(const Values& reals, double largest_phase = 4) {
    Values parts;
    for (const double real : reals) {
      parts.insert(parts.end(), {real, random_.real(-largest_phase, largest_phase)});
    }
    return parts;
  }
};
SYLVITE_ON_BACKENDS(ComplexLogcumsumexp, kKernelBackends);

TEST_P(ComplexLogcumsumexp, PhaseDoesNotDependOnTheOrder) {
  for (const Dtype dtype : kComplexTypes) {
    for (const Values& parts : {Values{0, 0, 0, 7}, {0, 7, 0, 0}}) {
      auto tester = scan(dtype, parts);
      ASSERT_TRUE(tester.matches_reference());
      EXPECT_NEAR(tester.result().values()[2], 0.6275, 1e-4);
      EXPECT_NEAR(tester.result().values()[3], 0.3584, 1e-4);
    }
  }
}

TEST_P(ComplexLogcumsumexp, ScalarIsCopiedWithItsPhaseWrapped) {
  for (const Dtype dtype : kComplexTypes) {
    auto tester = logcumsumexp(Tensor(dtype, {}).assign({2.5, 7}));
    ASSERT_TRUE(tester.matches_reference());
    EXPECT_NEAR(tester.result().values()[0], 2.5, 1e-6);
    EXPECT_NEAR(tester.result().values()[1], 7 - 2 * pi, 1e-6);
    ASSERT_TRUE(tester.exclusive().matches_reference());
    EXPECT_EQ(tester.result().values()[0], -kInf);
  }
}

TEST_P(ComplexLogcumsumexp, EmptyTensors) {
  for (const std::int64_t dim : {0, 1, 2}) {
    EXPECT_TRUE(logcumsumexp({c64, {3, 0, 2}}, dim).gives({}));
  }
}

TEST_P(ComplexLogcumsumexp, PhasesAroundEveryEighthOfATurn) {
  for (const Dtype dtype : kComplexTypes) {
    Values parts;
    for (int eighths = -24; eighths <= 24; ++eighths) {
      const double phase = eighths * pi / 4;
      for (int ulps = -2; ulps <= 2; ++ulps) {
        parts.insert(parts.end(), {0.5, phase + ulps * ulp(dtype, phase)});
      }
    }
    EXPECT_TRUE(match_as_rows_and_columns(dtype, std::ssize(parts) / 2, parts));
  }
}

TEST_P(ComplexLogcumsumexp, PhasesOfEveryMagnitude) {
  constexpr std::int64_t kLength = 4;
  for (const Dtype dtype : kComplexTypes) {
    Values parts;
    for (double size = largest(dtype); size > 1e-12; size /= 2) {
      if (!is_sampled(13)) continue;
      const Values row = with_phases(ramp(kLength, 0, 1), size);
      parts.insert(parts.end(), row.begin(), row.end());
    }
    EXPECT_TRUE(match_as_rows_and_columns(dtype, std::ssize(parts) / (2 * kLength), parts));
  }
}

// Signed numbers are scanned as their logarithms, with a phase of pi for the negative ones.
TEST_P(ComplexLogcumsumexp, ScanRecoversAfterTermsCancel) {
  for (const Dtype dtype : kComplexTypes) {
    EXPECT_TRUE(scan(dtype, {1, 0, 1, pi, 1, -pi, 1, 0, 0, 1}).matches_reference());
    EXPECT_TRUE(scan(dtype, {3, pi / 2, 3, -pi / 2, -kInf, 0, 2, pi}).matches_reference());
    Values parts;
    for (int i = 0; i < 5000; ++i) parts.insert(parts.end(), {std::log(1 + i / 2), i % 2 * pi});
    EXPECT_TRUE(every_direction_matches(Tensor::vector(dtype, parts), 0));
  }
}

TEST_P(ComplexLogcumsumexp, EverySpecialSequenceOfRealParts) {
  for (const Dtype dtype : kComplexTypes) {
    for (const auto& [lead, spacing] : {std::pair{0, 1}, {6, 1}, {3, 14}}) {
      if (!is_sampled(2)) continue;
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kSpecialSequences,
                                            with_phases(special_sequences(lead, spacing))));
    }
  }
}

TEST_P(ComplexLogcumsumexp, SpecialSequencesAcrossTheSegmentsOfALongRow) {
  expect_for_seeds(16, [&] {
    Values reals;
    append_special_sequence(reals, random_.integer(0, kSpecialSequences - 1), 2048);
    auto tester = scan(random_.pick(kComplexTypes), with_phases(reals));
    return tester.reverse(random_.chance(0.5)).exclusive(random_.chance(0.5)).matches_reference();
  });
}

TEST_P(ComplexLogcumsumexp, InfinitiesOfOppositePhaseDoNotCancel) {
  for (const Dtype dtype : kComplexTypes) {
    auto tester = scan(dtype, {kInf, 0, kInf, pi, 0, 0});
    ASSERT_TRUE(tester.matches_reference());
    EXPECT_EQ(tester.result().values()[4], kInf);
  }
}

TEST_P(ComplexLogcumsumexp, PhaseThatIsNotFiniteGivesNaN) {
  for (const Dtype dtype : kComplexTypes) {
    for (const double phase : {-kInf, kInf, kNaN}) {
      auto tester = scan(dtype, {0, 1, -500, phase, 500, 1});
      ASSERT_TRUE(tester.matches_reference());
      EXPECT_TRUE(std::isnan(tester.result().values()[4]));
    }
  }
}

TEST_P(ComplexLogcumsumexp, RampsOfEverySlope) {
  for (const Dtype dtype : kComplexTypes) {
    EXPECT_TRUE(match_as_rows_and_columns(dtype, kRamps, with_phases(ramps_of_every_slope(1100))));
  }
}

// Phases that agree leave no cancellation to hide a drift.
TEST_P(ComplexLogcumsumexp, LongRowsDoNotDrift) {
  for (const Dtype dtype : kComplexTypes) {
    for (const double slope : {0.0, 0.001}) {
      if (!is_sampled(3)) continue;
      EXPECT_TRUE(scan(dtype, with_phases(ramp(40000, -11, slope), 0.1)).matches_reference());
    }
  }
}

TEST_P(ComplexLogcumsumexp, HugeRealPartsKeepThePhase) {
  constexpr std::int64_t kRows = 18;
  for (const Dtype dtype : kComplexTypes) {
    for (const auto& [low, high] : huge_ranges(dtype)) {
      if (!is_sampled(5)) continue;
      const Values reals = random_.reals({part_of(dtype), {kRows, 70}}, low, high).values();
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kRows, with_phases(reals)))
          << low << " to " << high;
    }
    const double top = largest(dtype);
    EXPECT_TRUE(scan(dtype, with_phases({-top, -top, top, top, -top})).matches_reference());
  }
}

TEST_P(ComplexLogcumsumexp, EveryShortLength) {
  for (std::int64_t length = 1; length <= 70; ++length) {
    for (const Dtype dtype : kComplexTypes) {
      if (!is_sampled(7)) continue;
      const Tensor input = random_.reals({dtype, {3, length}}, -12, 12);
      ASSERT_TRUE(every_direction_matches(input, 1));
      ASSERT_TRUE(every_direction_matches(input, 0));
    }
  }
}

TEST_P(ComplexLogcumsumexp, FewLongAndManyShortSequencesInPlace) {
  for (const auto& [shape, dim] : kLongAndShortScans) {
    if (!is_sampled(2)) continue;
    const Tensor input = random_.reals({random_.pick(kComplexTypes), shape}, -12, 12);
    auto tester = logcumsumexp(input, dim).in_place().reverse(random_.chance(0.5));
    EXPECT_TRUE(tester.exclusive(random_.chance(0.5)).matches_reference());
  }
}

// Dense, and one real part past an aligned address.
Tensor half_aligned(Dtype dtype, const Shape& shape) {
  const Tensor parts(part_of(dtype), {1 + 2 * element_count(shape)}, Layout::row_major,
                     Fence::before);
  return parts.slice(0, 1, parts.size())
      .as_vector_of(dtype)
      .as_strided(shape, strides_for(shape, Layout::row_major));
}

TEST_P(ComplexLogcumsumexp, AlignmentToTheRealPartIsEnough) {
  const Shape shape = {32, 64};
  for (const Dtype dtype : kComplexTypes) {
    for (const std::int64_t dim : {0, 1}) {
      auto tester = logcumsumexp(random_.reals(half_aligned(dtype, shape)), dim);
      EXPECT_TRUE(tester.matches_reference());
      EXPECT_TRUE(tester.into(half_aligned(dtype, shape)).matches_reference());
    }
  }
}

TEST_P(ComplexLogcumsumexp, RefusesOutputThatSharesHalfAnElement) {
  const Tensor parts = Tensor(f32, {7}).fill(0);
  const auto three_from = [&](std::int64_t first) {
    return parts.slice(0, first, first + 6).as_vector_of(c64);
  };
  EXPECT_TRUE(logcumsumexp(three_from(0).slice(0, 2, 3))
                  .into(three_from(1).slice(0, 2, 3))
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out overlaps input"}));
}

TEST_P(ComplexLogcumsumexp, RefusesOutputOfAnotherType) {
  for (const auto& [input, out] : {std::pair{c64, c128}, {c64, f32}, {c64, f64}, {f32, c64}}) {
    EXPECT_TRUE(logcumsumexp({input, {3}})
                    .out_dtype(out)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", name_of(out)}));
  }
}

}  // namespace
}  // namespace sylvite_test
