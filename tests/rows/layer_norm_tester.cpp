#include "rows/layer_norm_tester.h"

#include <gtest/gtest.h>

namespace sylvite_test {

Functions LayerNormTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* input = call.input("input", input_);
  const auto* options = call.options(sylvite_layer_norm_options{
      .weight = call.input("weight", options_.weight, {.optional = true}),
      .bias = call.input("bias", options_.bias, {.optional = true}),
      .residual = call.input("residual", options_.residual, {.optional = true}),
      .rms = options_.rms,
      .has_eps = options_.eps.has_value(),
      .eps = options_.eps.value_or(kNaN)});
  const sylvite_tensor* result = call.output("out", out, {.may_be_an_input = true});
  return {[=](sylvite_context* c) { return sylvite_layer_norm(c, input, result, options); },
          [=](sylvite_shape* shape) { return sylvite_layer_norm_shape(input, shape, options); }};
}

// The tolerance does not grow with the mean, however far that is from 0.
Expected LayerNormTester::reference(Dtype out) const {
  const std::int64_t width = input_.shape().back();
  const Values input = input_.values();
  const Values residual = options_.residual ? broadcast_values(*options_.residual, input_.shape())
                                            : Values(input.size());
  const Values weight = options_.weight ? options_.weight->values() : Values(width, 1);
  const Values bias = options_.bias ? options_.bias->values() : Values(width);
  const double relative = (4 + std::sqrt(width) / 4) * ulp(accumulator_of(out), 1);

  Expected expected{input_.shape()};
  std::vector<Wide> row(width);
  for (std::size_t first = 0; first < input.size(); first += width) {
    for (std::int64_t i = 0; i < width; ++i) row[i] = Wide{input[first + i]} + residual[first + i];
    // The second time takes away what the first left by rounding.
    for (int times = options_.rms ? 0 : 2; times > 0; --times) {
      Wide sum = 0;
      for (const Wide x : row) sum += x;
      for (Wide& x : row) x -= sum / width;
    }
    Wide squares = 0;
    for (const Wide x : row) squares += x * x;
    const Wide deviation = std::sqrt(squares / width + options_.eps.value_or(1e-5));
    for (std::int64_t i = 0; i < width; ++i) {
      const Wide normal = row[i] / deviation, y = normal * weight[i] + bias[i];
      const auto error = static_cast<double>(
          relative * ((std::abs(normal) + 1) * std::abs(weight[i]) + std::abs(bias[i])));
      expected.elements.push_back(
          {y, error + ulp(out, static_cast<double>(std::abs(y)) + error) / 2});
    }
  }
  return expected;
}

std::string LayerNormTester::describe_options() const {
  return " with eps " + testing::PrintToString(options_.eps) + (options_.rms ? " and rms" : "");
}

}  // namespace sylvite_test
