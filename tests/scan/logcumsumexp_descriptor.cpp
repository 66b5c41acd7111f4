// Enters logcumsumexp and its backward in the shared suites and the fuzzer.
#include <algorithm>

#include "harness/calls/descriptor.h"
#include "harness/calls/random_calls.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

std::int64_t any_dim(RandomCall& any, const Shape& shape) {
  const std::int64_t dims = std::max<std::int64_t>(std::ssize(shape), 1);
  return any.mischief.number(any.random.integer(-dims, dims - 1));
}

// ---- logcumsumexp ----

Calls examples(const Example& e) {
  const Tensor input = e.values({e.batch, e.width});
  return calls_of(LogcumsumexpTester({}, input, 0), LogcumsumexpTester({}, input, 1));
}

AnyCall any_scan_of(RandomCall& any, Dtype dtype, std::int64_t elements) {
  const Shape shape = any.shape(elements * (any.random.chance(0.05) ? 20 : 1), 1, SYLVITE_MAX_RANK);
  const bool in_place = any.random.chance(0.25);
  const double centre = any.random.pick({0, 0, -5, -12, 90, -800, 20000});
  const double spread = any.random.pick({0, 0.01, 1, 5, 30, 200, 30000});
  const Tensor input =
      in_place ? any.mischief.distinct(dtype, shape) : any.mischief.input(dtype, shape);
  any.sometimes_special(any.random.reals(input, centre - spread, centre + spread));

  LogcumsumexpTester tester({}, input, any_dim(any, shape));
  tester.reverse(any.random.chance(0.5)).exclusive(any.random.chance(0.5));
  return in_place ? std::make_unique<LogcumsumexpTester>(tester.in_place())
                  : any.into_any_output(tester, dtype);
}

AnyCall any_real_scan(RandomCall& any) {
  return any_scan_of(any, any.random.pick(kFloatTypes), 10000);
}

AnyCall any_complex_scan(RandomCall& any) {
  return any_scan_of(any, any.random.pick(kComplexTypes), 3000);
}

// Shapes, each with the dimension to scan, for the forms that cost more than the real scan.
const std::array<std::pair<Shape, int>, 3> kCostlyScans = {
    {{{40001}, 0}, {{700, 67}, 1}, {{150, 403}, 0}}};

Calls large(Dtype dtype, Random& random) {
  const auto scan = [&](Dtype type, const Shape& shape, std::int64_t dim, double most = 10) {
    return LogcumsumexpTester({}, random.reals({type, shape}, -most, most), dim);
  };
  Calls calls;
  add(calls, scan(dtype, {200001}, 0));
  add(calls, scan(dtype, {3, 50000}, 1).reverse().exclusive());
  add(calls, scan(dtype, {1500, 67}, 1));
  add(calls, scan(dtype, {500, 203}, 0));
  add(calls, scan(dtype, {30000, 5}, 0));
  if (dtype != accumulator_of(dtype)) return calls;
  for (const auto& [shape, dim] : kCostlyScans)
    add(calls, scan(dtype == f32 ? c64 : c128, shape, dim, 20));
  return calls;
}

Calls queued(Random& random) {
  Calls calls;
  const auto scan = [&](const Shape& shape, std::int64_t dim) {
    return LogcumsumexpTester({}, random.reals({f32, shape}, -10, 10), dim);
  };
  add(calls, scan({9, 100}, 1));
  add(calls, scan({700, 9}, 0));
  add(calls, scan({20001}, 0).reverse().exclusive());
  add(calls, LogcumsumexpTester({}, random.reals({c64, {3, 1500}}), 1));
  return calls;
}

const Registered kScan({.name = "logcumsumexp",
                        .examples = examples,
                        .random_calls = {{"AnyScan", 800, any_real_scan},
                                         {"AnyComplexScan", 150, any_complex_scan}},
                        .large_calls = large,
                        .queued_calls = queued});

// ---- logcumsumexp_backward ----

Calls gradient_examples(const Example& e) {
  const Tensor input = e.values({e.batch, e.width});
  const Tensor grad_out = e.values(input.shape());
  return calls_of(LogcumsumexpTester({}, input, 0, grad_out),
                  LogcumsumexpTester({}, input, 1, grad_out));
}

AnyCall any_scan_gradient(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  const Shape shape = any.shape(any.random.chance(0.05) ? 60000 : 5000, 1, SYLVITE_MAX_RANK);
  const double spread = any.random.pick({0, 1, 10, 200, 30000});
  const Tensor input =
      any.sometimes_special(any.random.reals(any.mischief.input(dtype, shape), -spread, spread));
  const Tensor grad_out = any.random.reals(any.mischief.input(dtype, shape));
  LogcumsumexpTester tester({}, input, any_dim(any, shape), grad_out);
  tester.reverse(any.random.chance(0.5)).exclusive(any.random.chance(0.5));
  return any.into_any_output(tester, dtype);
}

Calls large_gradients(Dtype dtype, Random& random) {
  Calls calls;
  for (const auto& [shape, dim] : kCostlyScans) {
    const Tensor input = random.reals({dtype, shape}, -20, 20);
    add(calls, LogcumsumexpTester({}, input, dim, random.reals({dtype, shape})));
  }
  return calls;
}

Calls queued_gradient(Random& random) {
  const Tensor input = random.reals({f32, {3, 1500}});
  return calls_of(LogcumsumexpTester({}, input, 1, random.reals({f32, input.shape()})));
}

const Registered kBackward({.name = "logcumsumexp_backward",
                            .examples = gradient_examples,
                            .random_calls = {{"AnyScanGradient", 200, any_scan_gradient}},
                            .large_calls = large_gradients,
                            .queued_calls = queued_gradient});

}  // namespace
}  // namespace sylvite_test
