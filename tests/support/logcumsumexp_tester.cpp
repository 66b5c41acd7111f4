#include "support/logcumsumexp_tester.h"

#include "support/shape_only.h"

namespace sylvite_test {

LogcumsumexpTester::LogcumsumexpTester(const Context& context, const Tensor& input,
                                       std::int64_t dim)
    : OperatorTester("logcumsumexp", context), arguments_{input, dim} {}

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
         "\n  input: " + arguments_.input.describe();
}

Outcome LogcumsumexpTester::call_shape_function(sylvite_shape& out) const {
  const sylvite_logcumsumexp_options plain = options();
  return sylvite_logcumsumexp_shape(ShapeOnly(arguments_.input), arguments_.dim, &out, &plain);
}

Outcome LogcumsumexpTester::call_operator(Call& call, const Tensor& out) const {
  const sylvite_logcumsumexp_options plain = options();
  const sylvite_tensor* input = call.input(arguments_.input);
  const sylvite_tensor* scanned = call.output(out);
  return call.run([&](sylvite_context* context) {
    return sylvite_logcumsumexp(context, input, arguments_.dim, scanned, &plain);
  });
}

Expected LogcumsumexpTester::reference(Dtype /*out*/) const {
  return logcumsumexp_reference(arguments_);
}

sylvite_logcumsumexp_options LogcumsumexpTester::options() const {
  return {sizeof(sylvite_logcumsumexp_options), arguments_.reverse, arguments_.exclusive};
}

}  // namespace sylvite_test
