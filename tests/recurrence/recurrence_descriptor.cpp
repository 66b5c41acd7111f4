// Enters linear_recurrence and its gradient in the shared suites and the fuzzer.
#include <algorithm>

#include "harness/calls/random_calls.h"
#include "recurrence/recurrence_tester.h"

namespace sylvite_test {
namespace {

using enum RecurrenceGradientTester::Of;

// Larger a's would overflow in a long sequence.
Tensor example_a(const Example& e, const Shape& shape) {
  return e.random.integers(e.allocate(e.dtype, shape), -1, 1);
}

Calls examples(const Example& e) {
  const Shape shape = {e.batch, e.width};
  const Tensor a = example_a(e, shape), b = e.values(shape);
  return calls_of(RecurrenceTester({}, a, b, {.dim = 1, .initial = e.values({e.batch})}),
                  RecurrenceTester({}, example_a(e, {e.width}), b, {.reverse = true}));
}

Calls gradient_examples(const Example& e) {
  const Shape shape = {e.batch, e.width};
  const Tensor grad_out = e.values(shape), a = example_a(e, shape), h = e.values(shape);
  RecurrenceGradientTester shared({}, kB, grad_out, example_a(e, {e.width}), h);
  return calls_of(
      RecurrenceGradientTester({}, kA, grad_out, a, h, {.dim = 1, .initial = e.values({e.batch})}),
      shared.beside(kA, Tensor(e.dtype, {e.width})));
}

// Rows, columns, one long sequence, and a sum of many terms.
struct LargeCall {
  Shape shape, of_a;
  std::int64_t dim;
};
std::vector<LargeCall> large_shapes() {
  return {{{150, 700}, {150, 700}, 1}, {{3, 300, 100}, {100}, 1}, {{140'003}, {}, 0}};
}

Calls large(Dtype dtype, Random& random) {
  Calls calls;
  for (const auto& [shape, of_a, dim] : large_shapes()) {
    const Tensor a = random.reals({dtype, of_a}, 0.5, 1);
    add(calls, RecurrenceTester({}, a, random.reals({dtype, shape}), {.dim = dim}));
  }
  return calls;
}

Calls large_gradients(Dtype dtype, Random& random) {
  Calls calls;
  for (const auto& [shape, of_a, dim] : large_shapes()) {
    const Tensor a = random.reals({dtype, of_a}, 0.5, 0.9), h = random.reals({dtype, shape});
    add(calls, RecurrenceGradientTester({}, kA, random.reals({dtype, shape}), a, h, {.dim = dim}));
  }
  return calls;
}

// What the forward pass and the gradient have in common.
struct AnyRecurrence {
  explicit AnyRecurrence(RandomCall& any)
      : dtype(any.random.pick(kFloatTypes)),
        shape(any.shape(8000, 0, SYLVITE_MAX_RANK)),
        a(any.mischief.input(any.same_or_wide(dtype), any.part_of(shape))) {
    Random& random = any.random;
    // The gradient of an a that is shared would pass f16's range if nothing decayed.
    const double most = dtype == f16 ? 0.9 : 1;
    random.chance(0.4) ? random.integers(a, -1, dtype == f16 ? 0 : 1)
                       : random.reals(a, random.pick({-most, 0.8}), most);
    const std::int64_t dims = std::max<std::int64_t>(std::ssize(shape), 1);
    const std::int64_t dim = random.integer(0, dims - 1);
    options.dim = any.mischief.number(random.chance(0.3) ? dim - dims : dim);
    options.reverse = random.chance(0.4);
    if (random.chance(0.5)) return;
    Shape one_step = shape;
    if (!shape.empty()) one_step[dim] = 1;
    if (!shape.empty() && random.chance(0.7)) {
      one_step.erase(one_step.begin() + dim);
      one_step = any.part_of(one_step);
    }
    options.initial = random.reals(any.mischief.input(any.same_or_wide(dtype), one_step));
  }

  Dtype dtype;
  Shape shape;
  Tensor a;
  RecurrenceOptions options;
};

AnyCall any_recurrence(RandomCall& any) {
  const AnyRecurrence call(any);
  const bool b_may_be_smaller = call.a.shape() == call.shape;
  const Tensor b = any.operand(call.dtype, b_may_be_smaller ? any.part_of(call.shape) : call.shape);
  return any.into_any_output(RecurrenceTester({}, call.a, b, call.options),
                             any.same_or_wide(call.dtype));
}

AnyCall any_gradient(RandomCall& any) {
  const AnyRecurrence call(any);
  Random& random = any.random;
  // Whether an infinity's factor is 0 could depend on a rounding, so these are finite.
  const bool are_whole = random.chance(0.5);
  const auto finite = [&](Dtype dtype) {
    const Tensor tensor = any.mischief.input(dtype, call.shape);
    return are_whole ? random.integers(tensor, -1, 1) : random.reals(tensor);
  };
  std::vector<Shape> shapes = {call.a.shape(), call.shape};
  if (call.options.initial) shapes.push_back(call.options.initial->shape());
  using Of = RecurrenceGradientTester::Of;
  const auto result = static_cast<Of>(random.integer(0, std::ssize(shapes) - 1));
  const Tensor grad_out = finite(call.dtype);
  RecurrenceGradientTester tester({}, result, grad_out, call.a,
                                  finite(any.same_or_wide(call.dtype)), call.options);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (random.chance(0.4)) continue;
    tester.beside(static_cast<Of>(i), any.mischief.output(any.same_or_wide(call.dtype), shapes[i]));
  }
  return any.into_any_output(tester, any.same_or_wide(call.dtype));
}

const Registered kRecurrence({.name = "linear_recurrence",
                              .examples = examples,
                              .random_calls = {{"AnyRecurrence", 400, any_recurrence}},
                              .large_calls = large,
                              .kernels_without_avx512 = {"recurrence_rows", "recurrence_columns"}});

const Registered kGradient({.name = "linear_recurrence_backward",
                            .examples = gradient_examples,
                            .random_calls = {{"AnyRecurrenceGradient", 400, any_gradient}},
                            .large_calls = large_gradients,
                            .kernels_without_avx512 = {"recurrence_rows", "recurrence_columns"}});

}  // namespace
}  // namespace sylvite_test
