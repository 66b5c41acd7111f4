#include "recurrence/inexact.h"

#include <algorithm>
#include <cmath>

namespace sylvite_test {
namespace {

// Small whole numbers are added and multiplied exactly, so one lost term shows however many there
// are.
Inexact rounded(Inexact result, const Inexact& a, const Inexact& b) {
  const auto is_whole = [](const Inexact& x) {
    return x.error == 0 && x.size < 0x1p23L && x.value == static_cast<int>(x.value);
  };
  if (!is_whole(a) || !is_whole(b) || !is_whole(result)) result.error += result.size;
  return result;
}

}  // namespace

Inexact operator+(const Inexact& a, const Inexact& b) {
  return rounded({a.value + b.value, a.size + b.size, a.error + b.error}, a, b);
}

Inexact operator*(const Inexact& a, const Inexact& b) {
  return rounded({a.value * b.value, a.size * b.size, a.error * b.size + b.error * a.size}, a, b);
}

Inexact function_of(const Inexact& x, Wide value, Wide slope) {
  return {value, std::abs(value), 4 * std::abs(value) + std::abs(slope) * x.error};
}

std::vector<Inexact> inexact(const Values& values) {
  std::vector<Inexact> numbers(values.size());
  std::ranges::transform(values, numbers.begin(), Inexact::exactly);
  return numbers;
}

Expected expected_of(const Shape& shape, const std::vector<Inexact>& elements, Dtype out) {
  const Dtype wide = accumulator_of(out);
  const double epsilon = ulp(wide, 1), underflow = 64 * smallest_normal(wide);
  Expected expected{shape};
  for (const Inexact& each : elements) {
    const auto value = static_cast<double>(each.value);
    const double error = static_cast<double>(each.error) * epsilon + underflow;
    const bool is_exact = each.error == 0 || !std::isfinite(value);
    expected.elements.push_back(
        is_exact ? Bounded{round_to(out, value)}
                 : Bounded{each.value, error + ulp(out, std::abs(value) + error) / 2});
  }
  return expected;
}

}  // namespace sylvite_test
