// What the tests of real scans, complex scans and their gradients share.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "harness/fixture.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {

class ScanTest : public BackendTest {
 protected:
  // The call under test, with its other tensors in this layout.
  virtual LogcumsumexpTester scan_of(const Tensor& input, std::int64_t dim, Layout layout);

  LogcumsumexpTester scan(Dtype dtype, const Values& values);
  testing::AssertionResult every_direction_matches(const Tensor& input, std::int64_t dim);

  // Rows and columns have kernels of their own, so this lays the sequences out both ways.
  testing::AssertionResult match_as_rows_and_columns(Dtype dtype, std::int64_t sequences,
                                                     const Values& values, bool reverse = false,
                                                     bool exclusive = false);
};

Values ramp(std::int64_t length, double start, double slope);

// Rising and falling ramps through zero, from nearly flat to steep, one after another.
inline constexpr std::int64_t kRamps = 20;
Values ramps_of_every_slope(std::int64_t length);

// Narrow ranges far from zero, and wide ones around it, up to the largest that the type holds.
std::vector<std::pair<double, double>> huge_ranges(Dtype dtype);

// Appends one of the 4^5 sequences over -inf, 1, inf and NaN, its entries `spacing` apart.
inline constexpr std::int64_t kSpecialSequences = 1024;
void append_special_sequence(Values& values, std::int64_t number, std::int64_t spacing);

// All of those, each after `lead` times -inf.
Values special_sequences(std::int64_t lead, std::int64_t spacing);

// Shapes, each with the dimension to scan.
inline const std::vector<std::pair<Shape, std::int64_t>> kLongAndShortScans = {
    {{70001}, 0},   {{2, 33000}, 1}, {{20000, 3}, 0},
    {{5000, 7}, 1}, {{5, 5000}, 0},  {{3, 700, 19}, 1}};

}  // namespace sylvite_test
