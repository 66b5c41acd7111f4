#include "support/matmul_tester.h"

#include "support/shape_only.h"

namespace sylvite_test {

MatmulTester::MatmulTester(const Context& context, const Tensor& a, const Tensor& b)
    : OperatorTester("matmul", context), arguments_{a, b} {}

MatmulTester& MatmulTester::transpose_a(bool on) {
  arguments_.transpose_a = on;
  return *this;
}

MatmulTester& MatmulTester::transpose_b(bool on) {
  arguments_.transpose_b = on;
  return *this;
}

MatmulTester& MatmulTester::allow_tf32(bool on) {
  allow_tf32_ = on;
  return *this;
}

Dtype MatmulTester::operand_dtype() const {
  return arguments_.a.dtype() == i8 ? i32 : arguments_.a.dtype();
}

std::string MatmulTester::describe_arguments() const {
  return "\n  a: " + arguments_.a.describe() + (arguments_.transpose_a ? ", transposed" : "") +
         "\n  b: " + arguments_.b.describe() + (arguments_.transpose_b ? ", transposed" : "");
}

Outcome MatmulTester::call_shape_function(sylvite_shape& out) const {
  const sylvite_matmul_options plain = options();
  return sylvite_matmul_shape(ShapeOnly(arguments_.a), ShapeOnly(arguments_.b), &out, &plain);
}

Outcome MatmulTester::call_operator(Call& call, const Tensor& out) const {
  const sylvite_matmul_options plain = options();
  const sylvite_tensor* a = call.input(arguments_.a);
  const sylvite_tensor* b = call.input(arguments_.b);
  const sylvite_tensor* product = call.output(out);
  return call.run(
      [&](sylvite_context* context) { return sylvite_matmul(context, a, b, product, &plain); });
}

Expected MatmulTester::reference(Dtype out) const { return matmul_reference(arguments_, out); }

sylvite_matmul_options MatmulTester::options() const {
  return {sizeof(sylvite_matmul_options), arguments_.transpose_a, arguments_.transpose_b,
          allow_tf32_};
}

testing::AssertionResult check_every_transpose(
    const Sizes& sizes,
    const std::function<MatmulTester(const Shape& a, const Shape& b)>& product) {
  const auto [m, n, k] = sizes;
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      auto tester =
          product(transpose_a ? Shape{k, m} : Shape{m, k}, transpose_b ? Shape{n, k} : Shape{k, n});
      tester.transpose_a(transpose_a).transpose_b(transpose_b);
      if (auto result = tester.matches_reference(); !result) return result;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sylvite_test
