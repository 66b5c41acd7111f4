#include "product/matmul_tester.h"

#include "harness/fixture.h"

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

Dtype MatmulTester::inferred_dtype() const {
  return arguments_.a.dtype() == i8 ? i32 : arguments_.a.dtype();
}

std::string MatmulTester::describe_options() const {
  return std::string(arguments_.transpose_a ? " with transpose_a" : "") +
         (arguments_.transpose_b ? " with transpose_b" : "");
}

Functions MatmulTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* a = call.input("a", arguments_.a);
  const sylvite_tensor* b = call.input("b", arguments_.b);
  const auto* options = call.options(sylvite_matmul_options{.transpose_a = arguments_.transpose_a,
                                                            .transpose_b = arguments_.transpose_b,
                                                            .allow_tf32 = allow_tf32_});
  if (!grad_out_) {
    const sylvite_tensor* product = call.output("out", out);
    return {
        [=](sylvite_context* context) { return sylvite_matmul(context, a, b, product, options); },
        [=](sylvite_shape* shape) { return sylvite_matmul_shape(a, b, shape, options); }};
  }
  const bool of_a = operand_ == &MatmulArguments::a;
  const sylvite_tensor* grad_out = call.input("grad_out", grad_out_);
  const sylvite_tensor* gradient = call.output(of_a ? "grad_a" : "grad_b", out, {.optional = true});
  return {[=](sylvite_context* context) {
            return sylvite_matmul_backward(context, grad_out, a, b, of_a ? gradient : nullptr,
                                           of_a ? nullptr : gradient, options);
          },
          [=](sylvite_shape* shape) {
            return sylvite_matmul_backward_shape(grad_out, a, b, of_a ? shape : nullptr,
                                                 of_a ? nullptr : shape, options);
          }};
}

Expected MatmulTester::reference(Dtype out) const {
  return grad_out_ ? matmul_gradient_reference(*grad_out_, arguments_, operand_, out)
                   : matmul_reference(arguments_, out);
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

MatmulTester BackendTest::matmul(const Tensor& a, const Tensor& b) const {
  return {context_, a, b};
}

}  // namespace sylvite_test
