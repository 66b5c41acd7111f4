// Enters selective_scan and its gradient in the shared suites and the fuzzer.
#include <algorithm>

#include "harness/calls/random_calls.h"
#include "recurrence/selective_tester.h"

namespace sylvite_test {
namespace {

using enum SelectiveArguments::Input;

SelectiveArguments example_arguments(const Example& e) {
  return selective_arguments(e.random,
                             {.batch = 2, .channels = e.width, .length = e.batch, .states = 3},
                             [&](const Shape& shape, bool) { return e.allocate(e.dtype, shape); });
}

Calls examples(const Example& e) {
  const SelectiveArguments arguments = example_arguments(e);
  return calls_of(SelectiveTester({}, arguments, Tensor(e.dtype, arguments.state_shape())));
}

// Some suites leave out the options, and an input that is not there has no gradient.
Calls gradient_examples(const Example& e) {
  return calls_of(SelectiveGradientTester({}, example_arguments(e), kU).beside_all(kSkip));
}

constexpr SelectiveSizes kLarge{.batch = 2, .channels = 150, .length = 70, .states = 4};

Calls large(Dtype dtype, Random& random) {
  return calls_of(SelectiveTester({}, selective_arguments(random, kLarge, dtype)));
}

Calls large_gradients(Dtype dtype, Random& random) {
  return calls_of(
      SelectiveGradientTester({}, selective_arguments(random, kLarge, dtype), kU).beside_all());
}

SelectiveArguments any_arguments(RandomCall& any, Dtype dtype) {
  Random& random = any.random;
  const Shape drawn = random.shape_within(6000, 4);
  SelectiveSizes sizes{drawn[0], drawn[1], drawn[2], std::clamp<std::int64_t>(drawn[3], 1, 256)};
  if (random.chance(0.3)) sizes.groups = random.integer(1, 3);
  if (sizes.groups > 0) sizes.channels = (sizes.channels + 2) / sizes.groups * sizes.groups;
  SelectiveArguments arguments =
      selective_arguments(random, sizes, [&](const Shape& shape, bool may_be_wide) {
        return any.mischief.input(may_be_wide ? any.same_or_wide(dtype) : dtype, shape);
      });
  if (sizes.groups > 0 && random.chance(0.3)) {
    arguments.inputs[random.chance(0.5) ? kB : kC] =
        random.reals(any.mischief.input(dtype, {sizes.batch, sizes.states, sizes.length}));
  }
  for (const int optional : {kSkip, kZ, kBias, kInitial}) {
    if (random.chance(0.4)) arguments.inputs[optional].reset();
  }
  if (random.chance(0.5)) arguments.grad_last_state.reset();
  arguments.softplus = random.chance(0.5);
  return arguments;
}

AnyCall any_scan(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  const SelectiveArguments arguments = any_arguments(any, dtype);
  std::optional<Tensor> last_state;
  if (!any.mischief.has_struck() && any.random.chance(0.6)) {
    last_state = any.mischief.output(any.same_or_wide(dtype), arguments.state_shape());
  }
  return any.into_any_output(SelectiveTester({}, arguments, last_state), any.same_or_wide(dtype));
}

AnyCall any_gradient(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  const SelectiveArguments arguments = any_arguments(any, dtype);
  SelectiveGradientTester tester({}, arguments, static_cast<int>(any.random.integer(kU, kC)));
  for (int i = 0; i < kInputs; ++i) {
    if (!arguments.inputs[i] || any.random.chance(0.5)) continue;
    tester.beside(i, any.mischief.output(any.same_or_wide(dtype), arguments[i].shape()));
  }
  return any.into_any_output(tester, any.same_or_wide(dtype));
}

const Registered kScan({.name = "selective_scan",
                        .examples = examples,
                        .random_calls = {{"AnySelectiveScan", 200, any_scan}},
                        .large_calls = large});

const Registered kGradient({.name = "selective_scan_backward",
                            .examples = gradient_examples,
                            .random_calls = {{"AnySelectiveGradient", 200, any_gradient}},
                            .large_calls = large_gradients});

}  // namespace
}  // namespace sylvite_test
