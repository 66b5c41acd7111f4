// Where the largest entry so far is 0, as after subtracting the maximum, a small result is accurate
// relative to itself. The reference holds every scan to that, and these are the inputs that try it.
#include <cmath>

#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {
namespace {

using LogcumsumexpNearZero = ScanTest;
SYLVITE_ON_BACKENDS(LogcumsumexpNearZero, kKernelBackends);

TEST_P(LogcumsumexpNearZero, ATermBelowTheRoundingOfOneStillShows) {
  auto tester = scan(f32, {0, -18});
  EXPECT_TRUE(tester.matches_reference());
  EXPECT_NEAR(tester.result().values().back(), 1.523e-8, 1e-11);
}

TEST_P(LogcumsumexpNearZero, TheZeroAnywhereAmongTermsOfAnySize) {
  constexpr std::int64_t kLength = 150;
  for (const Dtype dtype : kFloatTypes) {
    for (const double level : {-3.0, -7.0, -18.0, -40.0, -59.0, -64.0}) {
      if (!is_sampled(5)) continue;
      Values values = random_.reals({dtype, {kLength, kLength}}, level - 3, level).values();
      for (std::int64_t row = 0; row < kLength; ++row) values[row * kLength + row] = 0;
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kLength, values)) << level;
      ASSERT_TRUE(match_as_rows_and_columns(dtype, kLength, values, true, true)) << level;
    }
  }
}

// The blocks and segments before the zero take the fast path, and must hand on their small sum.
TEST_P(LogcumsumexpNearZero, LongRowsOfEqualTinyTerms) {
  const std::int64_t length = on_simulated_device() ? 20000 : 300000;
  for (const Dtype dtype : {f32, f64}) {
    for (const double level : {-13.0, -31.7, -69.0}) {
      for (const std::int64_t zero : {std::int64_t{0}, length / 2 + 3}) {
        Values values(length, level);
        values[zero] = -0.0;
        ASSERT_TRUE(scan(dtype, values).matches_reference()) << level;
      }
    }
  }
}

TEST_P(LogcumsumexpNearZero, LongColumnsOfEqualTinyTerms) {
  const std::int64_t length = on_simulated_device() ? 600 : 20000;
  Values values(16 * length, -25.3);
  for (std::int64_t row = 0; row < 16; ++row) values[row * length + row * length / 40] = 0;
  for (const Dtype dtype : {f32, f64}) EXPECT_TRUE(match_as_rows_and_columns(dtype, 16, values));
}

TEST_P(LogcumsumexpNearZero, ASecondZeroOrALargerEntryEndsIt) {
  for (const Dtype dtype : kFloatTypes) {
    for (const double later : {0.0, 1e-3, 30.0}) {
      EXPECT_TRUE(scan(dtype, {-20, 0, -19, later, -18, -kInf}).matches_reference());
    }
  }
}

}  // namespace
}  // namespace sylvite_test
