// Enters layer_norm and softmax in the shared suites and the fuzzer.
#include "harness/calls/random_calls.h"
#include "rows/layer_norm_tester.h"
#include "rows/softmax_tester.h"

namespace sylvite_test {
namespace {

// ---- layer_norm ----

Calls layer_norm_examples(const Example& e) {
  const Tensor input = e.values({e.batch, e.width});
  return calls_of(LayerNormTester({}, input,
                                  {.weight = e.values({e.width}),
                                   .bias = e.values({e.width}),
                                   .residual = e.values({e.batch, e.width})}));
}

AnyCall any_layer_norm(RandomCall& any) {
  Random& random = any.random;
  const Dtype dtype = random.pick(kFloatTypes);
  const Shape shape = any.shape(20'000, 1, SYLVITE_MAX_RANK - 1),
              row = {shape.empty() ? 3 : shape.back()};
  const Shape whole = shape.empty() ? row : shape;
  LayerNormOptions options{.rms = random.chance(0.3)};
  if (random.chance(0.6)) options.weight = any.operand(dtype, row);
  if (random.chance(0.6)) options.bias = any.operand(dtype, row);
  if (random.chance(0.5)) options.residual = any.operand(dtype, any.part_of(whole));
  if (random.chance(0.5)) options.eps = any.mischief.real(random.pick({1e-12, 1e-6, 0.5}));
  return any.into_any_output(LayerNormTester({}, any.operand(dtype, whole), options), dtype);
}

const Registered kLayerNorm({.name = "layer_norm",
                             .examples = layer_norm_examples,
                             .random_calls = {{"AnyLayerNorm", 300, any_layer_norm}}});

// ---- softmax ----

Calls softmax_examples(const Example& e) {
  const Tensor input = e.values({e.batch, e.width});
  const Tensor lengths = e.random.integers(e.allocate(e.index_dtype, {e.batch}), 0, e.width);
  return calls_of(SoftmaxTester({}, input), SoftmaxTester({}, input, {0.5, lengths}));
}

AnyCall any_softmax(RandomCall& any) {
  Random& random = any.random;
  const Dtype dtype = random.pick(kFloatTypes);
  Shape shape = any.shape(20'000, 1, SYLVITE_MAX_RANK);
  if (shape.empty()) shape = {3};
  SoftmaxOptions options;
  if (random.chance(0.6)) options.scale = any.mischief.real(random.pick({0.125, 30, -2, 0}));
  if (random.chance(0.5)) {
    options.lengths =
        any.indices_below(shape.back() + 1, any.part_of({shape.begin(), shape.end() - 1}));
  }
  return any.into_any_output(SoftmaxTester({}, any.operand(dtype, shape), options), dtype);
}

Calls softmax_with_bad_data() {
  return calls_of(
      SoftmaxTester({}, Tensor(f32, {3, 4}).fill(1), {.lengths = Tensor::vector(i64, {4, 5, 0})}));
}

const Registered kSoftmax({.name = "softmax",
                           .examples = softmax_examples,
                           .random_calls = {{"AnySoftmax", 300, any_softmax}},
                           .calls_with_bad_data = softmax_with_bad_data});

}  // namespace
}  // namespace sylvite_test
