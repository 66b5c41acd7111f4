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

}  // namespace sylvite_test
