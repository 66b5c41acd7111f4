#include "trial/check.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <string>

namespace sylvite::bench {

bool is_close(double actual, const Expected& expected, double tolerance) {
  const double size = std::max(std::abs(expected.value), expected.scale);
  return std::abs(actual - expected.value) <= std::max(tolerance, expected.rounding) * size;
}

void check_value(std::int64_t i, double actual, const Expected& expected, double tolerance) {
  if (is_close(actual, expected, tolerance)) return;
  throw std::runtime_error("out[" + std::to_string(i) + "] is " + std::to_string(actual) +
                           ", but should be " + std::to_string(expected.value));
}

void check_sample(std::int64_t count, const Values& actual, const Reference& reference,
                  double tolerance) {
  using Clock = std::chrono::steady_clock;
  constexpr std::int64_t kFewestSamples = 32;
  const auto deadline = Clock::now() + std::chrono::milliseconds(100);

  // Steps of the golden ratio spread evenly. With no common factor, they reach every element once.
  auto step = static_cast<std::int64_t>(static_cast<double>(count) / std::numbers::phi);
  while (std::gcd(step, count) > 1) ++step;
  for (std::int64_t done = 0, i = 0; done < count; ++done, i = (i + step) % count) {
    if (done >= kFewestSamples && Clock::now() > deadline) return;
    check_value(i, actual(i), reference(i), tolerance);
  }
}

}  // namespace sylvite::bench
