#include "harness/calls/operator_tester.h"

#include <algorithm>
#include <utility>

#include "harness/failure.h"

namespace sylvite_test {
namespace {

// Whether the error is about something that a shape function does not see.
bool blames_data_or_outputs(const Outcome& outcome, const std::vector<Argument>& arguments) {
  Words causes = {"row stride", "overlaps"};
  for (const Argument& argument : arguments) {
    const std::string name = argument.name;
    if (argument.role == Role::output) {
      causes.insert(causes.end(), {": " + name + " ", "->" + name + " "});
      if (argument.traits.optional) causes.push_back(name);
    } else {
      causes.insert(causes.end(), {name + "[", name + "'s row"});
    }
  }
  return outcome.status != SYLVITE_DEVICE_ERROR &&
         std::ranges::any_of(causes, [&](const std::string& cause) {
           return outcome.message.find(cause) != std::string::npos;
         });
}

}  // namespace

OperatorTester::OperatorTester(std::string name, Context context)
    : name_(std::move(name)), context_(std::move(context)) {}

OperatorTester::OperatorTester(const OperatorTester& other) = default;
OperatorTester& OperatorTester::operator=(const OperatorTester& other) = default;
OperatorTester::~OperatorTester() = default;

OperatorTester& OperatorTester::on(const Context& context) {
  context_ = context;
  return *this;
}

OperatorTester& OperatorTester::through(Procedure procedure) {
  procedure_ = std::move(procedure);
  return *this;
}

OperatorTester& OperatorTester::out_dtype(Dtype dtype) {
  out_dtype_ = dtype;
  return *this;
}

OperatorTester& OperatorTester::out_layout(Layout layout, Fence fence) {
  out_layout_ = layout;
  out_fence_ = fence;
  return *this;
}

OperatorTester& OperatorTester::into(const Tensor& out) {
  given_out_ = out;
  return out_dtype(out.dtype());
}

testing::AssertionResult OperatorTester::matches_reference() {
  return judge([&] { check_against_reference(); });
}

testing::AssertionResult OperatorTester::gives(const Values& values) {
  return judge([&] {
    check_against_reference();
    check_matches("out", result_, exactly(result_.shape(), values));
  });
}

testing::AssertionResult OperatorTester::refuses(sylvite_status status, const Words& words) {
  return judge([&] {
    check_refused(run(), status, words);
    sylvite_shape shape = {};
    check_refused(call_shape_function(shape), status, words);
  });
}

testing::AssertionResult OperatorTester::refuses_when_run(sylvite_status status,
                                                          const Words& words) {
  return judge([&] {
    check_refused(run(), status, words);
    sylvite_shape shape = {};
    require(succeeded(call_shape_function(shape)));
  });
}

testing::AssertionResult OperatorTester::matches_reference_or_refuses() {
  return judge([&] {
    const Tensor out = given_out_.value();
    const Bytes before = out.bytes();
    const Outcome outcome = run();
    if (outcome.status == SYLVITE_OK) {
      // Only now is it safe to compute the reference, and the call may have been in place.
      out.assign_bytes(before);
      return check_against_reference();
    }
    check_refused(outcome, outcome.status, {});
    sylvite_shape shape = {};
    if (call_shape_function(shape).status == SYLVITE_OK &&
        !blames_data_or_outputs(outcome, tensors())) {
      throw Failure("the shape function accepts a call that is refused: " + outcome.message);
    }
  });
}

Outcome OperatorTester::run() {
  Call call(context_, procedure_);
  Outcome outcome = call.run(prepare(call).run);
  if (outcome.status == SYLVITE_OK) after_success(result_);
  return outcome;
}

Functions OperatorTester::prepare(Call& call) {
  result_ = given_out_ ? *given_out_ : fresh_output();
  before_call(result_);
  Functions functions = bind(call, result_);
  for (Argument& argument : call.arguments()) {
    argument.is_result =
        argument.role != Role::input && &argument.tensor.storage() == &result_.storage();
  }
  return functions;
}

Bytes OperatorTester::output_bits() const {
  Bytes bits;
  for (const Argument& argument : tensors()) {
    if (argument.role == Role::input) continue;
    const Bytes more = argument.tensor.bytes();
    bits.insert(bits.end(), more.begin(), more.end());
  }
  return bits;
}

std::vector<Argument> OperatorTester::tensors() const {
  Call call = Call::of_shapes();
  bind(call, result_);
  for (Argument& argument : call.arguments()) argument.view = {};  // It points into `call`.
  return {call.arguments().begin(), call.arguments().end()};
}

Shape OperatorTester::inferred_shape() const {
  sylvite_shape shape = {};
  return call_shape_function(shape).status == SYLVITE_OK ? sizes_of(shape) : Shape();
}

std::string OperatorTester::describe() const {
  std::string text = name_ + describe_options();
  for (const Argument& argument : tensors()) {
    text += std::string("\n  ") + argument.name + ": " + argument.tensor.describe();
  }
  return text;
}

void OperatorTester::check_result(const Expected& expected) const {
  check_matches("the result", result_, expected);
}

Outcome OperatorTester::call_shape_function(sylvite_shape& out) const {
  Call call = Call::of_shapes();
  return bind(call, given_out_.value_or(result_)).infer(&out);
}

Dtype OperatorTester::result_dtype() const { return out_dtype_.value_or(inferred_dtype()); }

Tensor OperatorTester::fresh_output() const {
  return {result_dtype(), inferred_shape(), out_layout_, out_fence_};
}

void OperatorTester::check_against_reference() {
  sylvite_shape shape = {};
  require(succeeded(call_shape_function(shape)));

  // Before the call, which may work in place.
  const Expected expected = reference(result_dtype());
  check_reported("out", shape, inferred_dtype(), expected.shape);

  require(succeeded(run()));
  check_result(expected);
  check_optional_outputs();
}

void OperatorTester::check_refused(const Outcome& outcome, sylvite_status status,
                                   Words words) const {
  words.push_back(name_ + ":");
  require(failed(outcome, status, words));
}

testing::AssertionResult OperatorTester::judge(const std::function<void()>& checks) const {
  try {
    checks();
    return testing::AssertionSuccess();
  } catch (const Failure& failure) {
    testing::AssertionResult result = testing::AssertionFailure();
    result << failure.what() << "\nin " << describe();
    if (context_.get() != nullptr) result << "\n  kernel: " << context_.last_kernel();
    return result;
  }
}

void check_reported(const std::string& name, const sylvite_shape& reported, Dtype dtype,
                    const Shape& shape) {
  if (sizes_of(reported) != shape || !same(reported.dtype, dtype)) {
    throw Failure("the shape function reports " + name + " as " + to_string(sizes_of(reported)) +
                  " of " + std::to_string(reported.dtype.bits) + "-bit elements, not " +
                  to_string(shape) + " of " + name_of(dtype));
  }
}

}  // namespace sylvite_test
