#include "linear/linear_reference.h"

#include <algorithm>
#include <numbers>

namespace sylvite_test {
namespace {

// The matrix as the product takes it, once its format has rounded it.
std::vector<Wide> operand_of(const Tensor& tensor, std::optional<std::int32_t> format) {
  const Values values = tensor.values();
  std::vector<Wide> taken(values.begin(), values.end());
  if (format == SYLVITE_WEIGHT_BF16) {
    for (Wide& value : taken) value = round_to(bf16, static_cast<double>(value));
  }
  if (format != SYLVITE_WEIGHT_INT8) return taken;
  const std::int64_t depth = tensor.shape().back();
  for (std::int64_t first = 0; first < std::ssize(values); first += depth) {
    const QuantisedRow row({values.begin() + first, values.begin() + first + depth});
    for (std::int64_t k = 0; k < depth; ++k) taken[first + k] = Wide{row.scale} * row.codes[k];
  }
  return taken;
}

Bounded finish(Bounded sum, std::int32_t activation, Wide residual, Dtype out) {
  constexpr double kSteepestSlope = 1.13;  // Of any activation.
  const Dtype wide = accumulator_of(out);
  const Wide y = activated(activation, sum.value), total = y + residual;
  double error = std::isfinite(sum.value) ? sum.tolerance : 0;
  if (activation > SYLVITE_ACTIVATION_RELU) {
    error = kSteepestSlope * error + 4 * ulp(wide, std::max(static_cast<double>(std::abs(y)), 1.0));
  }
  if (error == 0 && total == std::trunc(total)) return {round_to(out, static_cast<double>(total))};
  const double most = static_cast<double>(std::abs(total)) + error;
  return {total, error + (ulp(wide, most) + ulp(out, most)) / 2};
}

}  // namespace

Wide activated(std::int32_t activation, Wide x) {
  const auto sigmoid = [](Wide gate) { return 1 / (1 + std::exp(-gate)); };
  if (activation == SYLVITE_ACTIVATION_NONE) return x;
  if (activation == SYLVITE_ACTIVATION_SIGMOID) return sigmoid(x);
  if (activation == SYLVITE_ACTIVATION_RELU || std::isinf(x)) return x < 0 ? 0 : x;
  if (activation == SYLVITE_ACTIVATION_SILU) return x * sigmoid(x);
  if (activation == SYLVITE_ACTIVATION_GELU) {
    return x * std::erfc(-x / std::numbers::sqrt2_v<Wide>) / 2;
  }
  const Wide inner = std::sqrt(2 / std::numbers::pi_v<Wide>) * (x + 0.044715L * x * x * x);
  return x * (1 + std::tanh(inner)) / 2;
}

QuantisedRow::QuantisedRow(const Values& row) {
  float largest = 0x1p-120F;
  for (const double value : row) {
    if (!std::isfinite(value)) largest = NAN;
    largest = std::max(largest, static_cast<float>(std::abs(value)));
  }
  scale = largest / 127;
  for (const double value : row) {
    codes.push_back(std::nearbyint(static_cast<float>(value) * (127 / largest)));
  }
}

Expected linear_reference(const LinearArguments& arguments) {
  const auto& [input, weight, bias, residual, activation, format] = arguments;
  const std::int64_t columns = weight.shape()[0], depth = weight.shape()[1];
  Expected expected{input.shape()};
  expected.shape.back() = columns;
  const std::vector<Wide> x = operand_of(input, format), w = operand_of(weight, format);
  const Values biases = bias ? bias->values() : Values(columns);
  const Values added = residual ? broadcast_values(*residual, expected.shape)
                                : Values(element_count(expected.shape));
  const bool is_int8 = format == SYLVITE_WEIGHT_INT8;
  const bool of_integers = !is_int8 && all_integers(input.values()) &&
                           all_integers(weight.values()) && all_integers(biases);

  for (std::int64_t i = 0; i < std::ssize(added); ++i) {
    Sum sum;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum.add(x[i / columns * depth + k] * w[i % columns * depth + k]);
    }
    if (bias) sum.add(biases[i % columns]);
    if (is_int8) sum.add(0);  // Allows for the products with the two scales.
    expected.elements.push_back(finish(sum.total(accumulator_of(input.dtype()), of_integers),
                                       activation, added[i], input.dtype()));
  }
  return expected;
}

}  // namespace sylvite_test
