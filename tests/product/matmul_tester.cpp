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

MatmulTester& MatmulTester::gradient_of(MatmulOperand operand, const Tensor& grad_out) {
  name_ = "matmul_backward";
  grad_out_ = grad_out;
  operand_ = operand;
  return *this;
}

Dtype MatmulTester::operand_dtype() const {
  return arguments_.a.dtype() == i8 ? i32 : arguments_.a.dtype();
}

std::string MatmulTester::describe_arguments() const {
  return "\n  a: " + arguments_.a.describe() + (arguments_.transpose_a ? ", transposed" : "") +
         "\n  b: " + arguments_.b.describe() + (arguments_.transpose_b ? ", transposed" : "") +
         line_for(operand_ == &MatmulArguments::a ? "for a, grad_out" : "for b, grad_out",
                  grad_out_);
}

Outcome MatmulTester::call_shape_function(sylvite_shape& out) const {
  const sylvite_matmul_options plain = options();
  const ShapeOnly a(arguments_.a);
  const ShapeOnly b(arguments_.b);
  if (!grad_out_) return sylvite_matmul_shape(a, b, &out, &plain);
  const bool of_a = operand_ == &MatmulArguments::a;
  return sylvite_matmul_backward_shape(ShapeOnly(grad_out_), a, b, of_a ? &out : nullptr,
                                       of_a ? nullptr : &out, &plain);
}

Outcome MatmulTester::call_operator(Call& call, const Tensor& out) const {
  const sylvite_matmul_options plain = options();
  const sylvite_tensor* a = call.input(arguments_.a);
  const sylvite_tensor* b = call.input(arguments_.b);
  const sylvite_tensor* grad_out = call.input(grad_out_);
  const sylvite_tensor* result = call.output(out);
  return call.run([&](sylvite_context* context) {
    if (!grad_out_) return sylvite_matmul(context, a, b, result, &plain);
    const bool of_a = operand_ == &MatmulArguments::a;
    return sylvite_matmul_backward(context, grad_out, a, b, of_a ? result : nullptr,
                                   of_a ? nullptr : result, &plain);
  });
}

Expected MatmulTester::reference(Dtype out) const {
  return grad_out_ ? matmul_gradient_reference(*grad_out_, arguments_, operand_, out)
                   : matmul_reference(arguments_, out);
}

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
