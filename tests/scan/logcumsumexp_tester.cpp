#include "support/logcumsumexp_tester.h"

#include "support/shape_only.h"

namespace sylvite_test {

LogcumsumexpTester::LogcumsumexpTester(const Context& context, const Tensor& input,
                                       std::int64_t dim, const std::optional<Tensor>& grad_out)
    : OperatorTester(grad_out ? "logcumsumexp_backward" : "logcumsumexp", context),
      arguments_{input, dim},
      grad_out_(grad_out) {}

LogcumsumexpTester& LogcumsumexpTester::reverse(bool on) {
  arguments_.reverse = on;
  return *this;
}

LogcumsumexpTester& LogcumsumexpTester::exclusive(bool on) {
  arguments_.exclusive = on;
  return *this;
}

LogcumsumexpTester& LogcumsumexpTester::in_place() {
  into(arguments_.input);
  return *this;
}

std::string LogcumsumexpTester::describe_arguments() const {
  const bool is_in_place = &result().storage() == &arguments_.input.storage();
  return " along dim " + std::to_string(arguments_.dim) + (arguments_.reverse ? ", reverse" : "") +
         (arguments_.exclusive ? ", exclusive" : "") + (is_in_place ? ", in place" : "") +
         "\n  input: " + arguments_.input.describe() + line_for("grad_out", grad_out_);
}

Outcome LogcumsumexpTester::call_shape_function(sylvite_shape& out) const {
  const sylvite_logcumsumexp_options plain = options();
  const ShapeOnly input(arguments_.input);
  if (grad_out_) {
    return sylvite_logcumsumexp_backward_shape(ShapeOnly(grad_out_), input, arguments_.dim, &out,
                                               &plain);
  }
  return sylvite_logcumsumexp_shape(input, arguments_.dim, &out, &plain);
}

Outcome LogcumsumexpTester::call_operator(Call& call, const Tensor& out) const {
  const sylvite_logcumsumexp_options plain = options();
  const sylvite_tensor* input = call.input(arguments_.input);
  const sylvite_tensor* grad_out = call.input(grad_out_);
  const sylvite_tensor* scanned = call.output(out);
  return call.run([&](sylvite_context* context) {
    if (grad_out_) {
      return sylvite_logcumsumexp_backward(context, grad_out, input, arguments_.dim, scanned,
                                           &plain);
    }
    return sylvite_logcumsumexp(context, input, arguments_.dim, scanned, &plain);
  });
}

Expected LogcumsumexpTester::reference(Dtype /*out*/) const {
  return grad_out_ ? logcumsumexp_backward_reference(*grad_out_, arguments_)
                   : logcumsumexp_reference(arguments_);
}

void LogcumsumexpTester::check_result(const Expected& expected) const {
  if (is_complex(result().dtype())) return check_complex_logarithms(result(), expected);
  check_matches(grad_out_ ? "grad_input" : "out", result(), expected);
}

sylvite_logcumsumexp_options LogcumsumexpTester::options() const {
  return {sizeof(sylvite_logcumsumexp_options), arguments_.reverse, arguments_.exclusive};
}

}  // namespace sylvite_test
