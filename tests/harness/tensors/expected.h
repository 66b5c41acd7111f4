// A reference result with the error that the operator is allowed, element by element.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/tensors/tensor.h"

namespace sylvite_test {

// Eleven bits more than f64, and a far wider range.
using Wide = long double;

struct Bounded {
  Wide value;
  double tolerance = 0;
};

struct Expected {
  Shape shape;
  std::vector<Bounded> elements;
};

Expected exactly(const Shape& shape, const Values& values);

// Throws Failure at the first element that is out of bounds. NaN matches NaN.
void check_matches(const std::string& name, const Tensor& actual, const Expected& expected);

bool all_integers(const Values& values);

// The tensor's values, repeated to fill a shape that it broadcasts to.
Values broadcast_values(const Tensor& tensor, const Shape& shape);

// A sum, and the accuracy that embedding_bag and matmul promise for it.
class Sum {
 public:
  void add(Wide term) {
    value_ += term;
    magnitude_ += std::abs(term);
    ++terms_;
  }

  // Within terms x eps x the sum of the absolute terms, plus the final rounding. A sum of integers
  // that the accumulator can hold has that rounding alone.
  [[nodiscard]] Bounded total(Dtype out, bool of_integers) const;
  [[nodiscard]] Bounded divided_by(std::int64_t divisor, Dtype out) const;
  [[nodiscard]] Bounded exactly() const { return {value_}; }

 private:
  Wide value_ = 0;
  Wide magnitude_ = 0;
  std::int64_t terms_ = 0;
};

}  // namespace sylvite_test
