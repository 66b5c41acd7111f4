// Wide arithmetic that also works out how far the same plain loop could stray in a narrower type.
#pragma once

#include <vector>

#include "harness/tensors/expected.h"

namespace sylvite_test {

struct Inexact {
  Wide value = 0;
  Wide size = 0;   // What the value would be if no terms cancelled.
  Wide error = 0;  // In ulps of 1. Each operation adds one, which is twice what it can lose.

  static Inexact exactly(double value) { return {value, std::abs(value)}; }
};

Inexact operator+(const Inexact& a, const Inexact& b);
Inexact operator*(const Inexact& a, const Inexact& b);
inline Inexact& operator+=(Inexact& a, const Inexact& b) { return a = a + b; }

// A function that is good to 4 ulps, given its value and its slope there.
Inexact function_of(const Inexact& x, Wide value, Wide slope);

std::vector<Inexact> inexact(const Values& values);

// Allows for the final rounding to `out`, and for results below the normal numbers.
Expected expected_of(const Shape& shape, const std::vector<Inexact>& elements, Dtype out);

}  // namespace sylvite_test
