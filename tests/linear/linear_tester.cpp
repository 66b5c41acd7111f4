#include "linear/linear_tester.h"

#include "harness/failure.h"

namespace sylvite_test {

Tensor packed(const Context& context, const Tensor& weight, std::int32_t format, Layout layout) {
  const sylvite_tensor view = weight.view();
  sylvite_shape shape;
  require(succeeded(sylvite_pack_linear_shape(&view, format, &shape, nullptr)));
  Tensor bytes(u8, sizes_of(shape), layout);
  Call call(context);
  const sylvite_tensor* from = call.input("weight", weight);
  // Any byte may be right, even the one that stands for an element that was never written.
  const sylvite_tensor* to = call.output("packed", bytes, {.partial = true});
  require(succeeded(call.run(
      [&](sylvite_context* c) { return sylvite_pack_linear(c, from, format, to, nullptr); })));
  return bytes;
}

LinearTester::LinearTester(const Context& context, const Tensor& input, const Tensor& weight)
    : OperatorTester("linear", context), arguments_{input, weight} {}

LinearTester& LinearTester::bias(const Tensor& bias) {
  arguments_.bias = bias;
  return *this;
}

LinearTester& LinearTester::residual(const Tensor& residual) {
  arguments_.residual = residual;
  return *this;
}

LinearTester& LinearTester::activation(std::int32_t activation) {
  arguments_.activation = activation;
  return *this;
}

LinearTester& LinearTester::packed_as(std::int32_t format, const std::optional<Tensor>& bytes) {
  arguments_.format = format;
  packed_ = bytes ? *bytes : packed(context(), arguments_.weight, format);
  return *this;
}

Functions LinearTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* input = call.input("input", arguments_.input);
  const sylvite_tensor* weight = call.input("weight", packed_.value_or(arguments_.weight));
  const sylvite_tensor* bias = call.input("bias", arguments_.bias, {.optional = true});
  const sylvite_tensor* residual = call.input("residual", arguments_.residual, {.optional = true});
  const sylvite_tensor* result = call.output("out", out);
  const auto* options = call.options(sylvite_linear_options{
      .bias = bias, .residual = residual, .activation = arguments_.activation});
  return {[=](sylvite_context* c) { return sylvite_linear(c, input, weight, result, options); },
          [=, bytes = packed_](sylvite_shape* shape) {
            if (!bytes) return sylvite_linear_shape(input, weight, shape, options);
            const sylvite_tensor view = bytes->view();
            sylvite_packed_linear_info info{.struct_size = sizeof info};
            const sylvite_status status = sylvite_inspect_packed_linear(&view, &info);
            const sylvite_tensor held{
                .ndim = info.weight.ndim, .dtype = info.weight.dtype, .shape = info.weight.sizes};
            return status != SYLVITE_OK ? status
                                        : sylvite_linear_shape(input, &held, shape, options);
          }};
}

std::string LinearTester::describe_options() const {
  std::string text = " with activation " + std::to_string(arguments_.activation);
  if (!arguments_.format) return text;
  return text + ", format " + std::to_string(*arguments_.format) + " of " +
         arguments_.weight.describe();
}

LinearTester any_linear(RandomCall& any, const Context& context, Dtype dtype, Dtype weight_dtype) {
  Random& random = any.random;
  const Shape sizes = random.shape_within(1'000'000, 3);
  const std::int64_t columns = std::min<std::int64_t>(sizes[0], 2500);
  const std::int64_t depth = std::min<std::int64_t>(sizes[1], 2500);
  Shape shape = any.shape(std::clamp<std::int64_t>(sizes[2], 1, 300), 0, SYLVITE_MAX_RANK - 1);
  if (random.chance(0.5)) shape = {std::min<std::int64_t>(sizes[2], 300)};
  shape.push_back(depth);
  const Tensor input = any.operand(dtype, shape);
  LinearTester tester(context, input, any.operand(weight_dtype, {columns, depth}));
  shape.back() = columns;
  if (random.chance(0.6)) tester.bias(any.operand(dtype, {columns}));
  if (random.chance(0.4)) tester.residual(any.operand(dtype, any.part_of(shape)));
  const std::int64_t activation = random.chance(0.6) ? random.integer(1, 5) : 0;
  tester.activation(static_cast<std::int32_t>(any.mischief.number(activation)));
  return tester;
}

}  // namespace sylvite_test
