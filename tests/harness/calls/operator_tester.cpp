#include "support/operator_tester.h"

#include <algorithm>
#include <utility>

#include "support/failure.h"

namespace sylvite_test {
namespace {

bool blames_data_or_outputs(const Outcome& outcome) {
  constexpr std::array kCauses = {
      "indices[",    "offsets[",   "weight's row",  "row stride",  "overlaps",
      ": out ",      ": packed ",  ": grad_input ", ": grad_a ",   ": grad_b ",
      "gradients->", "offset2bag", "bag_size",      "max_indices", "unpack_table: weight "};
  return outcome.status != SYLVITE_DEVICE_ERROR && std::ranges::any_of(kCauses, [&](auto cause) {
           return outcome.message.find(cause) != std::string::npos;
         });
}

}  // namespace

OperatorTester::OperatorTester(std::string name, Context context)
    : name_(std::move(name)), context_(std::move(context)) {}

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
    if (call_shape_function(shape).status == SYLVITE_OK && !blames_data_or_outputs(outcome)) {
      throw Failure("the shape function accepts a call that is refused: " + outcome.message);
    }
  });
}

Outcome OperatorTester::run() {
  result_ = given_out_ ? *given_out_ : fresh_output();
  Call call(context_, procedure_);
  return call_operator(call, result_);
}

Shape OperatorTester::inferred_shape() const {
  sylvite_shape shape = {};
  return call_shape_function(shape).status == SYLVITE_OK ? sizes_of(shape) : Shape();
}

std::string OperatorTester::describe() const {
  return name_ + describe_arguments() + "\n  out: " + result_.describe();
}

Dtype OperatorTester::result_dtype() const { return out_dtype_.value_or(operand_dtype()); }

Tensor OperatorTester::fresh_output() const {
  return {result_dtype(), inferred_shape(), out_layout_, out_fence_};
}

void OperatorTester::check_against_reference() {
  sylvite_shape shape = {};
  require(succeeded(call_shape_function(shape)));

  // Before the call, which may work in place.
  const Expected expected = reference(result_dtype());
  check_reported("out", shape, operand_dtype(), expected.shape);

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

std::string line_for(const std::string& name, const std::optional<Tensor>& tensor) {
  return tensor ? "\n  " + name + ": " + tensor->describe() : "";
}

void append_bytes(const std::optional<Tensor>& tensor, Bytes& bytes) {
  const Bytes more = tensor ? tensor->bytes() : Bytes();
  bytes.insert(bytes.end(), more.begin(), more.end());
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
