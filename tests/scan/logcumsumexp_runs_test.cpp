// On CUDA each thread takes a run of steps, and sums it by a shortcut if its first entry is under
// 16000 in magnitude, and no other is more than about 41 above that. These are the edges of the
// shortcut, and of joining such a run to the sum before it.
#include <algorithm>
#include <cmath>

#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {
namespace {

// Whole runs of every type, so that a stretch's first entry is a run's first.
constexpr std::int64_t kStretch = 32;

Values stretch(double first, double others) {
  Values values(kStretch, others);
  values.front() = first;
  return values;
}

Values operator+(Values left, const Values& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

class LogcumsumexpRuns : public ScanTest {
 protected:
  void add(const Values& sequence) {
    values_.insert(values_.end(), sequence.begin(), sequence.end());
    ++sequences_;
  }

  // The reverse scan gets the mirror image, so that it meets the same runs.
  testing::AssertionResult all_match(Dtype dtype) {
    if (auto result = match_as_rows_and_columns(dtype, sequences_, values_); !result) return result;
    return match_as_rows_and_columns(dtype, sequences_, {values_.rbegin(), values_.rend()},
                                     /*reverse=*/true, /*exclusive=*/true);
  }

  Values any_stretch(double level) {
    Values values = stretch(level, -kInf);
    const double spread = random_.pick({0, 1, 20, 40, 45, 200});
    if (spread != 0) {
      for (double& value : values) value = level + random_.real(-spread, spread);
    }
    if (random_.chance(0.3)) values.front() = -kInf;
    if (random_.chance(0.2))
      values[random_.integer(1, kStretch - 1)] = level + random_.real(38, 50);
    return values;
  }

 private:
  Values values_;
  std::int64_t sequences_ = 0;
};
SYLVITE_ON_BACKENDS(LogcumsumexpRuns, kKernelBackends);

TEST_P(LogcumsumexpRuns, EntriesFarAboveOrBelowTheFirst) {
  for (const double gap :
       {16.0, 17.5, 36.0, 38.0, 39.0, 40.5, 41.0, 41.5, 42.0, 47.5, 48.5, 90.0, 750.0}) {
    for (const double first : {0.3, -gap, -15990.0}) {
      for (const double other : {first + gap, first - gap}) {
        add(stretch(first, other) + stretch(first, first));
        Values one_other = stretch(first, -kInf);
        one_other[random_.integer(1, 7)] = other;
        add(one_other + stretch(first - 1, first));
      }
    }
  }
  for (const Dtype dtype : kFloatTypes) EXPECT_TRUE(all_match(dtype));
}

TEST_P(LogcumsumexpRuns, FirstEntryAndCarryAroundTheLargestMagnitude) {
  for (const double sign : {1, -1}) {
    for (const double first : {15960.0, 15999.0, 15999.999, 16000.0, 16001.0, 16383.5}) {
      for (const double carry :
           {15950.0, 15999.5, 16030.0, 16380.0, 16383.999, 16384.0, 16385.0, 17000.0}) {
        add(stretch(sign * carry, sign * carry - 2) + stretch(sign * first, sign * first + 35));
        add(stretch(sign * carry, -kInf) + stretch(sign * first, sign * first - 1));
      }
    }
  }
  for (const Dtype dtype : kFloatTypes) EXPECT_TRUE(all_match(dtype));
}

TEST_P(LogcumsumexpRuns, CarryAtAnyDistanceFromTheRun) {
  for (const double gap : {0, 10, 17, 37, 47, 49, 86, 89, 104, 143, 145, 200, 700, 750, 15000}) {
    for (const double carry : {0.7 - gap, 0.7 + gap}) {
      add(stretch(carry, -kInf) + stretch(0.7, -kInf) + stretch(0.7, 0.5));
      add(stretch(carry - 40, carry) + stretch(0.7, 40) + stretch(-kInf, -kInf));
    }
  }
  for (const Dtype dtype : kFloatTypes) EXPECT_TRUE(all_match(dtype));
}

TEST_P(LogcumsumexpRuns, HugeAndSpecialValuesBeforeAndWithinARun) {
  for (const double odd : {1e5, 1e9, 3e38, -1e9, -3e38, -kInf, kInf, kNaN}) {
    const Values ordinary = stretch(1, 2);
    add(stretch(odd, odd) + ordinary + ordinary);
    add(stretch(-kInf, odd) + stretch(1, -kInf) + ordinary);
    add(ordinary + stretch(odd, 1) + ordinary);
    for (const int position : {1, 7, 15}) {
      Values spoilt = ordinary;
      spoilt[position] = odd;
      add(spoilt + stretch(-kInf, -kInf) + ordinary);
    }
  }
  for (const Dtype dtype : kFloatTypes) EXPECT_TRUE(all_match(dtype));
}

TEST_P(LogcumsumexpRuns, LoneFirstEntryIsReturnedExactlyInLaterRunsToo) {
  const Values nothing = stretch(-kInf, -kInf);
  for (int row = 0; row < 60; ++row) {
    const Values lone = stretch(random_.pick({-1, 1}) * std::exp(random_.real(-20, 9.7)), -kInf);
    add(row % 2 == 0 ? lone + nothing + nothing : nothing + lone + nothing);
  }
  for (const Dtype dtype : kFloatTypes) EXPECT_TRUE(all_match(dtype));
}

TEST_P(LogcumsumexpRuns, LoneFirstEntryIsCarriedExactlyAcrossTiles) {
  for (const double lone : {0.001234, -15999.3}) {
    Values values(8192 + kStretch, -kInf);
    values[4096 - kStretch] = lone;
    add(values);
  }
  for (const Dtype dtype : kFloatTypes) EXPECT_TRUE(all_match(dtype));
}

TEST_P(LogcumsumexpRuns, AnyMixOfRuns) {
  expect_for_seeds(40, [&] {
    const std::int64_t stretches = random_.pick(Shape{4, 9, 32, 140});
    const std::int64_t sequences = 300 / stretches;
    const std::int64_t tail = random_.integer(0, 1);  // Odd rows are not read as vectors.
    Values values;
    for (std::int64_t row = 0; row < sequences; ++row) {
      double level = random_.pick({-16500, -16050, -150, -5, 15900, 16300});
      for (std::int64_t i = 0; i < stretches; ++i) {
        level += random_.pick({0, 3, 50, 160}) * random_.real(-1, 1.2);
        values = std::move(values) + any_stretch(level);
      }
      values.insert(values.end(), tail, level);
    }
    const bool reverse = random_.chance(0.5);
    if (reverse) std::ranges::reverse(values);
    const bool exclusive = random_.chance(0.5);
    return match_as_rows_and_columns(random_.pick(kFloatTypes), sequences, values, reverse,
                                     exclusive);
  });
}

}  // namespace
}  // namespace sylvite_test
