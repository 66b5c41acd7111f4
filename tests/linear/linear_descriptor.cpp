// Enters linear in the shared suites and the fuzzer. They run on CUDA too, so the weights here are
// ordinary ones.
#include "linear/linear_tester.h"

namespace sylvite_test {
namespace {

Calls examples(const Example& e) {
  const Tensor input = e.values({e.batch, e.depth});
  LinearTester tester({}, input, e.values({e.width, e.depth}));
  tester.bias(e.values({e.width})).activation(SYLVITE_ACTIVATION_RELU);
  return calls_of(tester.residual(e.values({e.batch, e.width})));
}

AnyCall any_call(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  return any.into_any_output(any_linear(any, {}, dtype, dtype), dtype);
}

LinearTester layer(Random& random, Dtype dtype, const Shape& input, std::int64_t columns) {
  const Tensor rows = random.reals({dtype, input});
  LinearTester tester({}, rows, random.reals({dtype, {columns, input.back()}}));
  return tester.bias(random.reals({dtype, {columns}})).activation(SYLVITE_ACTIVATION_GELU);
}

Calls large(Dtype dtype, Random& random) {
  Calls calls = calls_of(layer(random, dtype, {110, 100}, 150));
  add(calls, layer(random, dtype, {3, 600}, 300));
  return calls;
}

Calls queued(Random& random) {
  Calls calls = calls_of(layer(random, f32, {3, 5, 7}, 9));
  add(calls, layer(random, f16, {40, 40}, 40));
  return calls;
}

const Registered kLinear({.name = "linear",
                          .examples = examples,
                          .random_calls = {{"AnyLinear", 300, any_call}},
                          .has_product = true,
                          .large_calls = large,
                          .queued_calls = queued});

}  // namespace
}  // namespace sylvite_test
