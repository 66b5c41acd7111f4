// On the CPU, each block of ordinary values takes a fast path, and any other the general kernel.
// These are the edges of that choice, and of handing the sums from one path to the other. The
// tester also holds every result on the CPU to never stepping down.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "harness/calls/sample_calls.h"
#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {
namespace {

class ScanFastPath : public ScanTest {
 protected:
  // Mostly ordinary, with a few entries or stretches that are not.
  Values mixed(std::int64_t sequences, std::int64_t length) {
    Values values = random_.reals({f64, {sequences, length}}, -3, 3).values();
    for (int oddity = 0; oddity < 3; ++oddity) {
      const std::int64_t row = random_.integer(0, sequences - 1);
      const std::int64_t first = random_.chance(0.3) ? 0 : random_.integer(0, length - 1);
      const std::int64_t count = std::min(length - first, random_.pick(Shape{1, 70, 1100}));
      const double odd = random_.pick({-kInf, -kInf, 0.0, -60000.0, 110.0, 130.0, 500.0, 17000.0});
      std::fill_n(values.begin() + row * length + first, count, odd);
    }
    return values;
  }
};
SYLVITE_ON_BACKENDS(ScanFastPath, kFmaBackends);

TEST_P(ScanFastPath, TakesOrdinaryRowsAndColumnsOfEveryType) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor input = random_.reals({dtype, {70, 45}}, -5, 5);
    for (const std::int64_t dim : {0, 1}) {
      EXPECT_TRUE(every_direction_matches(input, dim));
      EXPECT_TRUE(context_.last_kernel_has(dim == 0 ? "quick_scan_columns" : "quick_scan_rows"));
    }
  }
}

TEST_P(ScanFastPath, EveryRaggedEdge) {
  for (const Dtype dtype : {bf16, f32, f64}) {
    for (std::int64_t size = 7; size <= 73; ++size) {
      ASSERT_TRUE(
          every_direction_matches(random_.reals({dtype, {size % 19 + 1, size + 16}}, -5, 5), 1));
      const Tensor columns = random_.reals({dtype, {260 + size, size}}, -5, 5);
      ASSERT_TRUE(logcumsumexp(columns, 0).reverse(size % 2 == 0).matches_reference());
      ASSERT_TRUE(logcumsumexp(columns, 0).in_place().matches_reference());
    }
  }
}

TEST_P(ScanFastPath, BlocksOfBothKindsFollowEachOther) {
  expect_for_seeds(30, [&] {
    const std::int64_t sequences = random_.pick(Shape{1, 3, 20, 41});
    const Values values = mixed(sequences, random_.integer(60000, 90000) / sequences);
    return match_as_rows_and_columns(random_.pick(kFloatTypes), sequences, values,
                                     random_.chance(0.3), random_.chance(0.3));
  });
}

TEST_P(ScanFastPath, MixedBlocksGiveTheSameBitsOnAnyThreadsAndInPlace) {
  const Context one(GetParam(), {.threads = 1}), five(GetParam(), {.threads = 5});
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    for (const std::int64_t sequences : {2, 37, 300}) {
      const Shape shape = {sequences, 150000 / sequences};
      const Tensor input = Tensor(f32, shape, layout).assign(mixed(shape[0], shape[1]));
      auto tester = scan_of(input, 1, layout);
      const Bytes expected = bits_on(one, tester);
      const Values values = tester.result().values();
      EXPECT_TRUE(bits_on(five, tester) == expected);
      EXPECT_EQ(tester.in_place().run().status, SYLVITE_OK);
      EXPECT_TRUE(input.values() == values);
    }
  }
}

TEST_P(ScanFastPath, RisesAroundTheMostThatOneBlockTakes) {
  for (const Dtype dtype : {f32, f64}) {
    for (const double rise : {100.0, 119.9, 120.1, 150.0}) {
      for (const double start : {-15990.0, -rise, -60.0, 15870.0}) {
        Values values = random_.reals({dtype, {16, 200}}, start - 0.01, start).values();
        for (std::int64_t row = 0; row < 16; ++row) values[row * 200 + 12 * row + 5] = start + rise;
        ASSERT_TRUE(match_as_rows_and_columns(dtype, 16, values)) << start << " and " << rise;
      }
    }
  }
}

TEST_P(ScanFastPath, MaskedEntriesAfterTheFirstTwoChangeNothing) {
  Values values(std::size_t{16} * 3000, -kInf);
  for (std::size_t first = 0; first < values.size(); first += 3000) {
    values[first] = 0.7;
    values[first + 1] = -1.3;
  }
  auto tester = logcumsumexp(Tensor(f32, {16, 3000}).assign(values), 1);
  ASSERT_TRUE(tester.matches_reference());
  const Values y = tester.result().values();
  EXPECT_EQ(y[0], round_to(f32, 0.7));
  EXPECT_EQ(std::count(y.begin(), y.begin() + 3000, y[1]), 2999);
}

// As with padding on the left. Some scans have one entry or none, and masks end in any block.
TEST_P(ScanFastPath, MasksOfAnyLengthBeforeTheFirstTwoEntries) {
  expect_for_seeds(60, [&] {
    const std::int64_t sequences = random_.pick(Shape{1, 2, 9, 70, 400});
    const std::int64_t length = random_.integer(10000, 90000) / sequences;
    Values values = random_.reals({f64, {sequences, length}}, -30, 5).values();
    const auto any_length = [&] {
      return random_.pick(Shape{0, 1, 17, random_.integer(0, length), length});
    };
    for (auto row = values.begin(); row != values.end(); row += length) {
      const std::int64_t first = any_length(), second = first + any_length();
      for (std::int64_t step = 0; step < std::min(second, length); ++step) {
        if (step != first) row[step] = -kInf;
      }
    }
    const bool reverse = random_.chance(0.3);
    if (reverse) std::ranges::reverse(values);
    return match_as_rows_and_columns(random_.pick(kFloatTypes), sequences, values, reverse,
                                     random_.chance(0.3));
  });
}

TEST_P(ScanFastPath, MaskedScansInPlace) {
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    Values values = random_.reals({f32, {90, 700}}).values();
    for (std::int64_t row = 0; row < 90; ++row) {
      std::fill_n(values.begin() + row * 700, std::min<std::int64_t>(row * 8, 700), -kInf);
    }
    const Tensor input = Tensor(f32, {90, 700}, layout).assign(values);
    EXPECT_TRUE(logcumsumexp(input, 1).in_place().matches_reference());
  }
}

// After a ReLU half of the entries are 0, and after subtracting the maximum one is.
TEST_P(ScanFastPath, ZerosAmongOrdinaryEntries) {
  expect_for_seeds(40, [&] {
    const std::int64_t sequences = random_.pick(Shape{1, 9, 70, 400});
    const std::int64_t length = random_.integer(10000, 40000) / sequences;
    const double spread = random_.pick({0.5, 3.0, 12.0, 60.0});
    Values values = random_.reals({f64, {sequences, length}}, -spread, spread).values();
    const bool is_rectified = random_.chance(0.4);
    for (auto first = values.begin(); first != values.end(); first += length) {
      const std::span row(first, length);
      const double largest = std::ranges::max(row);
      for (double& value : row) value = is_rectified ? std::max(value, 0.0) : value - largest;
    }
    return match_as_rows_and_columns(random_.pick(kFloatTypes), sequences, values,
                                     random_.chance(0.3));
  });
}

TEST_P(ScanFastPath, ScansOfOneStepGiveTheirInput) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      const Tensor input = random_.reals({dtype, {37, 1, 21}, layout}, -50, 50);
      EXPECT_TRUE(logcumsumexp(input, 1).gives(input.values()));
      EXPECT_TRUE(every_direction_matches(input, 1));
    }
    const Values special = {-kInf, kInf, kNaN, 0};
    EXPECT_TRUE(logcumsumexp(Tensor(dtype, {4, 1}).assign(special), 1).in_place().gives(special));
  }
}

TEST_P(ScanFastPath, TakesTheGradientOfOrdinaryRows) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      const Shape shape = {random_.integer(1, 40), random_.integer(17, 300)};
      const Tensor input = random_.reals({dtype, shape, layout}, -15, 15);
      LogcumsumexpTester tester(context_, input, 1,
                                random_.reals({dtype, shape, random_.pick(kLayouts)}));
      EXPECT_TRUE(
          tester.reverse(random_.chance(0.5)).exclusive(random_.chance(0.5)).matches_reference());
      EXPECT_TRUE(context_.last_kernel_has("quick_gradient"));
    }
  }
}

TEST_P(ScanFastPath, GradientsAtTheEndsOfItsRange) {
  for (const double rise : {39.9, 40.1}) {
    for (const double size : {0x1p-80, 0x1p49, 0x1p110}) {
      Tensor input = random_.reals({f32, {2, 5000}}, 100 + rise - 0.01, 100 + rise);
      Values x = input.values();
      x[0] = x[5000] = 100;
      x[7] = 30;
      x[8] = -kInf;
      const Tensor grad_out = random_.reals({f32, {2, 5000}}, size, 1.5 * size);
      EXPECT_TRUE(LogcumsumexpTester(context_, input.assign(x), 1, grad_out).matches_reference());
    }
  }
}

using ScanNeverFalls = ScanTest;
SYLVITE_ON_BACKENDS(ScanNeverFalls, kCpuBackends);

// A rounding that errs one way is followed by terms too small to make up for it.
TEST_P(ScanNeverFalls, AfterLargeTermsAmongNegligibleOnes) {
  expect_for_seeds(12, [&] {
    const std::int64_t sequences = random_.pick(Shape{1, 2, 700});
    Values values(140000, random_.chance(0.5) ? -kInf : -40.0);
    for (double& value : values) value = random_.chance(0.05) ? random_.real(-9, -4) : value;
    return match_as_rows_and_columns(random_.chance(0.5) ? f32 : f64, sequences, values);
  });
}

// The logarithm changes its exponent where the sum passes sqrt(2) times a power of two.
TEST_P(ScanNeverFalls, WhereTheSumCreepsPastTheEndOfABinade) {
  constexpr std::int64_t kLength = 300;
  for (const Dtype dtype : {f32, f64}) {
    Values values;
    for (int power = -40; power < 40; ++power) {
      const double edge = (power + 0.5) * std::numbers::ln2;
      const double step = ulp(dtype, std::max(std::abs(edge), 1.0));
      values.push_back(edge - 20 * step);
      values.insert(values.end(), kLength - 1, edge + std::log(step / 7));
    }
    EXPECT_TRUE(match_as_rows_and_columns(dtype, 80, values));
  }
}

}  // namespace
}  // namespace sylvite_test
