#include "rows/embedding_renorm_reference.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "harness/failure.h"

namespace sylvite_test {
namespace {

// Wide holds the fifteenth power of any double, so nothing here overflows.
Wide norm_of(std::span<const Bounded> row, double p) {
  Wide total = 0;
  for (const Bounded& element : row) {
    const Wide magnitude = std::abs(element.value);
    if (std::isnan(magnitude)) return magnitude;
    total = std::isinf(p) ? std::max(total, magnitude) : total + std::pow(magnitude, p);
  }
  return std::isinf(p) ? total : std::pow(total, 1 / Wide{p});
}

// The error of a sum, and of a few more operations, which a root below 1 magnifies.
double relative_error(Dtype dtype, std::size_t width, double p) {
  constexpr double kOtherRoundings = 8;
  const double terms = std::isinf(p) ? 0 : static_cast<double>(width);
  return (terms + kOtherRoundings) * ulp(accumulator_of(dtype), 1) / std::min(p, 1.0);
}

}  // namespace

Expected embedding_renorm_reference(const RenormArguments& arguments) {
  const auto& [weight, indices, max_norm, p, total_rows, first_row] = arguments;
  const std::size_t width = weight.shape()[1];
  const Values named = indices.values();
  Expected expected = exactly(weight.shape(), weight.values());
  for (const std::int64_t index : std::set<std::int64_t>(named.begin(), named.end())) {
    if (index < 0 || index >= std::max(total_rows, weight.shape()[0])) {
      throw Failure("an index is bad, so there is no result");
    }
    if (index < first_row || index >= first_row + weight.shape()[0]) continue;
    const auto row = std::span(expected.elements).subspan((index - first_row) * width, width);
    const Wide norm = norm_of(row, p);
    if (std::isnan(norm) || norm <= max_norm) continue;
    for (auto& [value, tolerance] : row) {
      value *= max_norm / (norm + 1e-7L);
      const auto magnitude = static_cast<double>(std::abs(value));
      const double error = magnitude * relative_error(weight.dtype(), width, p);
      tolerance = error + ulp(weight.dtype(), magnitude + error) / 2;
    }
  }
  return expected;
}

}  // namespace sylvite_test
