// Enters matmul and its backward in the shared suites and the fuzzer.
#include "harness/calls/descriptor.h"
#include "harness/calls/random_calls.h"
#include "product/matmul_tester.h"
#include "product/random_products.h"

namespace sylvite_test {
namespace {

MatmulTester example_product(const Example& e) {
  const Tensor a = e.values({e.batch, e.depth});
  return {{}, a, e.values({e.depth, e.width})};
}

MatmulTester random_product(RandomCall& any, Dtype dtype) {
  const auto [a, b, transpose_a, transpose_b] = any_product(any, dtype);
  return MatmulTester({}, a, b).transpose_a(transpose_a).transpose_b(transpose_b);
}

// ---- matmul ----

Calls examples(const Example& e) { return calls_of(example_product(e)); }

AnyCall any_float_product(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  const MatmulTester tester = random_product(any, dtype);
  return any.into_any_output(tester, any.same_or_wide(dtype));
}

AnyCall any_int8_product(RandomCall& any) {
  return any.into_any_output(random_product(any, i8), i32);
}

Calls large(Dtype dtype, Random& random) {
  Calls calls;
  const auto product = [&](const Shape& a, const Shape& b) {
    const Tensor left = random.reals({dtype, a});
    return MatmulTester({}, left, random.reals({dtype, b}));
  };
  add(calls, product({3, 50, 300}, {1, 170, 300}).transpose_b());
  add(calls, product({7, 6000}, {6000, 20}));
  add(calls, product({20, 1, 17, 33}, {12, 33, 19}));
  add(calls, product({500, 600}, {600}));
  add(calls, product({600}, {600, 500}));
  add(calls, product({9001, 2, 3}, {9001, 3, 2}));

  const Tensor bytes = random.integers({i8, {90, 301}}, -128, 127);
  add(calls, MatmulTester({}, bytes, bytes).transpose_b());
  return calls;
}

// These take cuBLAS in each of its forms.
Calls queued(Random& random) {
  Calls calls;
  const auto product = [&](const Shape& a, const Shape& b, Layout layout = Layout::row_major) {
    const Tensor left = random.reals({f32, a, layout});
    return MatmulTester({}, left, random.reals({f32, b}));
  };
  add(calls, product({3, 5, 7}, {3, 7, 9}));
  add(calls, product({5, 0}, {0, 9}));
  add(calls, product({40, 40}, {40, 40}, Layout::every_other));
  add(calls, product({2, 40, 40}, {40, 40}));
  add(calls, product({40, 40}, {3, 40, 40}));
  add(calls, product({5, 1, 40, 40}, {6, 40, 40}));
  return calls;
}

const Registered kMatmul({.name = "matmul",
                          .examples = examples,
                          .random_calls = {{"AnyProduct", 1000, any_float_product},
                                           {"AnyInt8Product", 100, any_int8_product}},
                          .has_product = true,
                          .large_calls = large,
                          .queued_calls = queued,
                          .kernels_without_avx512 = {"batched"}});

// ---- matmul_backward ----

Calls gradient_examples(const Example& e) {
  const MatmulTester product = example_product(e);
  const Tensor grad_out = e.values({e.batch, e.width});
  return calls_of(MatmulTester(product).gradient_of(&MatmulArguments::a, grad_out),
                  MatmulTester(product).gradient_of(&MatmulArguments::b, grad_out));
}

AnyCall any_gradient(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  MatmulTester tester = random_product(any, dtype);
  const Tensor grad_out = any.operand(dtype, tester.inferred_shape());
  tester.gradient_of(any.random.chance(0.5) ? &MatmulArguments::a : &MatmulArguments::b, grad_out);
  return any.into_any_output(tester, any.same_or_wide(dtype));
}

Calls large_gradient(Dtype dtype, Random& random) {
  const Tensor a = random.reals({dtype, {9, 1, 60, 40}});
  MatmulTester tester({}, a, random.reals({dtype, {5, 40, 50}}));
  return calls_of(tester.gradient_of(&MatmulArguments::b, random.reals({dtype, {9, 5, 60, 50}})));
}

const Registered kBackward({.name = "matmul_backward",
                            .examples = gradient_examples,
                            .random_calls = {{"AnyGradient", 100, any_gradient}},
                            .has_product = true,
                            .large_calls = large_gradient});

}  // namespace
}  // namespace sylvite_test
