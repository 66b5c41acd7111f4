#include "rows/softmax_tester.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace sylvite_test {

Functions SoftmaxTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* input = call.input("input", input_);
  const auto* options = call.options(sylvite_softmax_options{
      .lengths = call.input("lengths", options_.lengths, {.optional = true, .holds_indices = true}),
      .has_scale = options_.scale.has_value(),
      .scale = options_.scale.value_or(kNaN)});
  const sylvite_tensor* result = call.output("out", out, {.may_be_an_input = true});
  return {[=](sylvite_context* c) { return sylvite_softmax(c, input, result, options); },
          [=](sylvite_shape* shape) { return sylvite_softmax_shape(input, shape, options); }};
}

// An entry's relative error grows with its distance from the row's largest, and not with its size.
Expected SoftmaxTester::reference(Dtype out) const {
  const Shape& shape = input_.shape();
  const std::int64_t width = shape.back();
  const Values input = input_.values();
  const Values lengths = options_.lengths
                             ? broadcast_values(*options_.lengths, {shape.begin(), shape.end() - 1})
                             : Values();
  const Dtype wide = accumulator_of(out);

  Expected expected{shape};
  for (std::size_t first = 0; first < input.size(); first += width) {
    std::vector<Wide> row(lengths.empty() ? width
                                          : static_cast<std::size_t>(lengths[first / width]));
    Wide largest = std::numeric_limits<Wide>::lowest(), sum = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = Wide{input[first + i]} * options_.scale.value_or(1);
      largest = std::max(largest, row[i]);
    }
    for (const Wide x : row) sum += std::exp(x - largest);
    for (const Wide x : row) {
      const Wide share = sum == 0 ? 0 : std::exp(x - largest) / sum;
      const Wide ulps = share == 0 ? 0 : 4 + std::sqrt(width) / 4 + 2 * (largest - x);
      const double error =
          static_cast<double>(share * ulps) * ulp(wide, 1) + 2 * smallest_normal(wide);
      expected.elements.push_back(
          {share, error + ulp(out, static_cast<double>(share) + error) / 2});
    }
    expected.elements.resize(first + width, {0});
  }
  return expected;
}

std::string SoftmaxTester::describe_options() const {
  return " with scale " + testing::PrintToString(options_.scale);
}

}  // namespace sylvite_test
