#include "scan/logcumsumexp_fixture.h"

namespace sylvite_test {

LogcumsumexpTester ScanTest::scan_of(const Tensor& input, std::int64_t dim, Layout layout) {
  LogcumsumexpTester tester = logcumsumexp(input, dim);
  tester.out_layout(layout);
  return tester;
}

LogcumsumexpTester ScanTest::scan(Dtype dtype, const Values& values) {
  return scan_of(Tensor::vector(dtype, values), 0, Layout::row_major);
}

testing::AssertionResult ScanTest::every_direction_matches(const Tensor& input, std::int64_t dim) {
  LogcumsumexpTester tester = scan_of(input, dim, Layout::row_major);
  for (const bool reverse : {false, true}) {
    for (const bool exclusive : {false, true}) {
      tester.reverse(reverse).exclusive(exclusive);
      if (auto result = tester.matches_reference(); !result) return result;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult ScanTest::match_as_rows_and_columns(Dtype dtype, std::int64_t sequences,
                                                             const Values& values, bool reverse,
                                                             bool exclusive) {
  const Shape shape = {sequences, std::ssize(values) / sequences / (is_complex(dtype) ? 2 : 1)};
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    LogcumsumexpTester tester = scan_of(Tensor(dtype, shape, layout).assign(values), 1, layout);
    tester.reverse(reverse).exclusive(exclusive);
    if (auto result = tester.matches_reference(); !result) return result;
  }
  return testing::AssertionSuccess();
}

Values ramp(std::int64_t length, double start, double slope) {
  Values values(length);
  for (std::int64_t i = 0; i < length; ++i) values[i] = start + static_cast<double>(i) * slope;
  return values;
}

Values ramps_of_every_slope(std::int64_t length) {
  constexpr std::array kSlopes = {1e-5, 0.01, 0.3, 0.7, 1.0, 2.5, 6.0, 11.0, 40.0, 100.0};
  static_assert(2 * kSlopes.size() == kRamps);
  Values values;
  for (const double steepness : kSlopes) {
    for (const double slope : {steepness, -steepness}) {
      const Values row = ramp(length, -slope * static_cast<double>(length) / 2, slope);
      values.insert(values.end(), row.begin(), row.end());
    }
  }
  return values;
}

std::vector<std::pair<double, double>> huge_ranges(Dtype dtype) {
  std::vector<std::pair<double, double>> ranges;
  for (const double size : {1e2, 1e3, 6e4, 1e6, 1e7, 1e8, 1e9, 1e12, 1e15, 1e18, 3e38, 1e300}) {
    if (size > largest(dtype)) break;
    ranges.insert(ranges.end(), {{size - 30, size}, {-size, 30 - size}, {-size, size}});
  }
  return ranges;
}

void append_special_sequence(Values& values, std::int64_t number, std::int64_t spacing) {
  constexpr std::array kAlphabet = {-kInf, 1.0, kInf, kNaN};
  for (int digit = 0; digit < 5; ++digit) {
    values.push_back(kAlphabet[number >> 2 * digit & 3]);
    values.insert(values.end(), spacing - 1, -kInf);
  }
}

Values special_sequences(std::int64_t lead, std::int64_t spacing) {
  Values values;
  for (std::int64_t number = 0; number < kSpecialSequences; ++number) {
    values.insert(values.end(), lead, -kInf);
    append_special_sequence(values, number, spacing);
  }
  return values;
}

}  // namespace sylvite_test
