#include "harness/tensors/expected.h"

#include <algorithm>
#include <sstream>

#include "harness/failure.h"

namespace sylvite_test {
namespace {

bool matches(double actual, const Bounded& expected) {
  if (std::isnan(expected.value)) return std::isnan(actual);
  if (std::isinf(expected.value)) return actual == expected.value;
  return std::abs(actual - expected.value) <= expected.tolerance;
}

double epsilon_for(Dtype out) { return ulp(accumulator_of(out), 1); }

}  // namespace

Expected exactly(const Shape& shape, const Values& values) {
  Expected expected = {shape};
  for (const double value : values) expected.elements.push_back({value});
  return expected;
}

void check_matches(const std::string& name, const Tensor& actual, const Expected& expected) {
  if (actual.shape() != expected.shape || actual.part_count() != std::ssize(expected.elements)) {
    throw Failure(name + " has shape " + to_string(actual.shape()) + ", not " +
                  to_string(expected.shape) + " with " + std::to_string(expected.elements.size()) +
                  " elements");
  }
  const Values values = actual.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (matches(values[i], expected.elements[i])) continue;
    std::ostringstream message;
    message.precision(17);
    message << "element " << i << " of " << name << " is " << values[i] << ", not "
            << expected.elements[i].value << " within " << expected.elements[i].tolerance;
    throw Failure(message.str());
  }
}

bool all_integers(const Values& values) {
  return std::all_of(values.begin(), values.end(),
                     [](double value) { return value == std::trunc(value); });
}

Values broadcast_values(const Tensor& tensor, const Shape& shape) {
  Shape own = tensor.shape();
  own.insert(own.begin(), shape.size() - own.size(), 1);
  Strides strides = strides_for(own, Layout::row_major);
  for (std::size_t dim = 0; dim < own.size(); ++dim) {
    if (own[dim] == 1) strides[dim] = 0;
  }
  const Values values = tensor.values();
  Values repeated;
  for (const std::int64_t offset : element_offsets(shape, strides)) {
    repeated.push_back(values[offset]);
  }
  return repeated;
}

Bounded Sum::total(Dtype out, bool of_integers) const {
  if (of_integers && magnitude_ * epsilon_for(out) <= 1) {
    return {round_to(out, static_cast<double>(value_))};
  }
  return divided_by(1, out);
}

Bounded Sum::divided_by(std::int64_t divisor, Dtype out) const {
  if (terms_ == 0) return {0};
  const Wide value = value_ / divisor;
  const auto error = static_cast<double>(magnitude_ / divisor * terms_ * epsilon_for(out));
  const double rounding = ulp(out, static_cast<double>(std::abs(value)) + error) / 2;
  return {value, error + rounding};
}

}  // namespace sylvite_test
