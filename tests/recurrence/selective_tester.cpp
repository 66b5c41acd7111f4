#include "recurrence/selective_tester.h"

#include <utility>

namespace sylvite_test {
namespace {

using enum SelectiveArguments::Input;

constexpr std::array kNames = {"u",          "delta",        "A", "B", "C", "D", "z",
                               "delta_bias", "initial_state"};
constexpr std::array kGradientNames = {
    "gradients->u", "gradients->delta",      "gradients->A",
    "gradients->B", "gradients->C",          "gradients->D",
    "gradients->z", "gradients->delta_bias", "gradients->initial_state"};

struct Views {
  Views(Call& call, const SelectiveArguments& arguments) {
    for (int i = 0; i < kInputs; ++i) {
      in[i] = call.input(kNames[i], arguments.inputs[i], {.optional = i >= kSkip});
    }
    options = call.options(sylvite_selective_scan_options{.D = in[kSkip],
                                                          .z = in[kZ],
                                                          .delta_bias = in[kBias],
                                                          .initial_state = in[kInitial],
                                                          .delta_softplus = arguments.softplus});
  }

  std::array<const sylvite_tensor*, kInputs> in{};
  const sylvite_selective_scan_options* options;
};

template <class Gradients, class Field>
Gradients struct_of(const std::array<Field, kInputs>& fields) {
  return std::apply([](auto... each) { return Gradients{sizeof(Gradients), each...}; }, fields);
}

}  // namespace

SelectiveArguments selective_arguments(Random& random, const SelectiveSizes& sizes,
                                       const std::function<Tensor(const Shape&, bool)>& allocate) {
  const auto [batch, channels, length, states, groups] = sizes;
  const Shape sequence = {batch, channels, length}, state = {batch, channels, states};
  const Shape of_b =
      groups == 0 ? Shape{batch, states, length} : Shape{batch, groups, states, length};
  const auto reals = [&](const Shape& shape, bool may_be_wide, double low = -1, double high = 1) {
    return random.reals(allocate(shape, may_be_wide), low, high);
  };
  // The steps' sizes are positive with or without softplus, so no state grows.
  return {.inputs = {reals(sequence, false), reals(sequence, false, 0.1, 0.6),
                     reals({channels, states}, true, -2, -0.05), reals(of_b, false),
                     reals(of_b, false), reals({channels}, true), reals(sequence, false, -3, 3),
                     reals({channels}, true, -0.09, 0.1), reals(state, true)},
          .softplus = true,
          .grad_out = reals(sequence, true),
          .grad_last_state = reals(state, true)};
}

SelectiveArguments selective_arguments(Random& random, const SelectiveSizes& sizes, Dtype dtype,
                                       Layout layout) {
  return selective_arguments(
      random, sizes, [&](const Shape& shape, bool) { return Tensor(dtype, shape, layout); });
}

SelectiveTester::SelectiveTester(const Context& context, SelectiveArguments arguments,
                                 std::optional<Tensor> last_state)
    : OperatorTester("selective_scan", context),
      arguments_(std::move(arguments)),
      last_state_(std::move(last_state)) {
  arguments_.grad_out.reset();
}

Functions SelectiveTester::bind(Call& call, const Tensor& out) const {
  const Views views(call, arguments_);
  const sylvite_tensor* result = call.output("out", out);
  const sylvite_tensor* last = call.output("last_state", last_state_, {.optional = true});
  return {[=, in = views.in](sylvite_context* context) {
            return sylvite_selective_scan(context, in[kU], in[kDelta], in[kA], in[kB], in[kC],
                                          result, last, views.options);
          },
          [=, in = views.in](sylvite_shape* shape) {
            return sylvite_selective_scan_shape(in[kU], in[kDelta], in[kA], in[kB], in[kC], shape,
                                                nullptr, views.options);
          }};
}

Expected SelectiveTester::reference(Dtype out) const {
  expected_ = selective_reference(arguments_);
  return expected_of(arguments_[kU].shape(), expected_.out, out);
}

std::string SelectiveTester::describe_options() const {
  return arguments_.softplus ? " with softplus" : "";
}

void SelectiveTester::check_optional_outputs() const {
  if (!last_state_) return;
  check_matches("last_state", *last_state_,
                expected_of(arguments_.state_shape(), expected_.last_state, last_state_->dtype()));
}

SelectiveGradientTester::SelectiveGradientTester(const Context& context,
                                                 SelectiveArguments arguments, int result)
    : OperatorTester("selective_scan_backward", context),
      arguments_(std::move(arguments)),
      result_(result) {}

SelectiveGradientTester& SelectiveGradientTester::beside(int other, const Tensor& gradient) {
  others_.at(other) = gradient;
  return *this;
}

SelectiveGradientTester& SelectiveGradientTester::beside_all(int count) {
  for (int i = 0; i < count; ++i) {
    if (arguments_.inputs[i]) beside(i, {arguments_[i].dtype(), arguments_[i].shape()});
  }
  return *this;
}

Functions SelectiveGradientTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* grad_out = call.input("grad_out", arguments_.grad_out);
  const sylvite_tensor* of_last =
      call.input("grad_last_state", arguments_.grad_last_state, {.optional = true});
  const Views views(call, arguments_);
  std::array<const sylvite_tensor*, kInputs> of{};
  for (int i = 0; i < kInputs; ++i) {
    of[i] = call.output(kGradientNames[i], i == result_ ? out : others_[i], {.optional = true});
  }
  return {
      [=, in = views.in](sylvite_context* context) {
        const auto gradients = struct_of<sylvite_selective_scan_gradients>(of);
        return sylvite_selective_scan_backward(context, grad_out, of_last, in[kU], in[kDelta],
                                               in[kA], in[kB], in[kC], &gradients, views.options);
      },
      [=, in = views.in, wanted = result_](sylvite_shape* shape) {
        std::array<sylvite_shape*, kInputs> to{};
        to.at(wanted) = shape;
        const auto shapes = struct_of<sylvite_selective_scan_gradient_shapes>(to);
        return sylvite_selective_scan_backward_shape(grad_out, of_last, in[kU], in[kDelta], in[kA],
                                                     in[kB], in[kC], &shapes, views.options);
      }};
}

Expected SelectiveGradientTester::reference(Dtype out) const {
  expected_ = selective_reference(arguments_);
  return expected_of(arguments_[result_].shape(), expected_.gradients[result_], out);
}

std::string SelectiveGradientTester::describe_options() const {
  return std::string(arguments_.softplus ? " with softplus" : "") + ", for " + kNames.at(result_);
}

void SelectiveGradientTester::check_optional_outputs() const {
  for (int i = 0; i < kInputs; ++i) {
    if (const auto& other = others_[i]; other && i != result_) {
      check_matches(kGradientNames[i], *other,
                    expected_of(arguments_[i].shape(), expected_.gradients[i], other->dtype()));
    }
  }
}

}  // namespace sylvite_test
