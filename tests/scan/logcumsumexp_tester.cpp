#include "scan/logcumsumexp_tester.h"

#include "harness/fixture.h"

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

std::string LogcumsumexpTester::describe_options() const {
  const bool is_in_place = &result().storage() == &arguments_.input.storage();
  return " along dim " + std::to_string(arguments_.dim) + (arguments_.reverse ? ", reverse" : "") +
         (arguments_.exclusive ? ", exclusive" : "") + (is_in_place ? ", in place" : "");
}

Functions LogcumsumexpTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* input = call.input("input", arguments_.input);
  const std::int64_t dim = arguments_.dim;
  const auto* options = call.options(sylvite_logcumsumexp_options{
      .reverse = arguments_.reverse, .exclusive = arguments_.exclusive});
  if (!grad_out_) {
    const sylvite_tensor* scanned = call.output("out", out, {.may_be_an_input = true});
    return {[=](sylvite_context* context) {
              return sylvite_logcumsumexp(context, input, dim, scanned, options);
            },
            [=](sylvite_shape* shape) {
              return sylvite_logcumsumexp_shape(input, dim, shape, options);
            }};
  }
  const sylvite_tensor* grad_out = call.input("grad_out", grad_out_);
  const sylvite_tensor* grad_input = call.output("grad_input", out);
  return {[=](sylvite_context* context) {
            return sylvite_logcumsumexp_backward(context, grad_out, input, dim, grad_input,
                                                 options);
          },
          [=](sylvite_shape* shape) {
            return sylvite_logcumsumexp_backward_shape(grad_out, input, dim, shape, options);
          }};
}

Expected LogcumsumexpTester::reference(Dtype /*out*/) const {
  return grad_out_ ? logcumsumexp_backward_reference(*grad_out_, arguments_)
                   : logcumsumexp_reference(arguments_);
}

void LogcumsumexpTester::check_result(const Expected& expected) const {
  if (is_complex(result().dtype())) return check_complex_logarithms(result(), expected);
  check_matches(grad_out_ ? "grad_input" : "out", result(), expected);
  if (!grad_out_ && context().device().type == SYLVITE_DEVICE_CPU)
    check_never_falls(result(), arguments_);
}

LogcumsumexpTester BackendTest::logcumsumexp(const Tensor& input, std::int64_t dim) const {
  return {context_, input, dim};
}

}  // namespace sylvite_test
