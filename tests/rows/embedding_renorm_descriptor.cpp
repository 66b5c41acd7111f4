// Enters embedding_renorm in the shared suites and the fuzzer.
#include <cmath>

#include "harness/calls/descriptor.h"
#include "harness/calls/random_calls.h"
#include "rows/embedding_renorm_tester.h"
#include "rows/random_tables.h"

namespace sylvite_test {
namespace {

Calls examples(const Example& e) {
  const auto renorm = [&](const Shape& entries) {
    const Tensor weight = e.values({e.depth, e.width});
    return RenormTester({}, weight, e.indices(entries), 1);
  };
  return calls_of(renorm({e.batch, e.bag_length}), renorm({e.batch * e.bag_length}));
}

AnyCall any_call(RandomCall& any) {
  const Shape shape = table_shape(any);
  const Tensor weight = any.mischief.distinct(any.random.pick(kFloatTypes), shape);
  any.sometimes_special(any.random.reals(weight, -9, 9));
  const std::int64_t first = any.random.chance(0.2) ? any.random.size(50) : 0;
  const Tensor indices =
      any.indices_below(first + shape[0], any.random.shape_within(300, any.random.integer(1, 2)));
  const double max_norm = any.mischief.real(std::exp(any.random.real(-3, 6)));
  RenormTester tester({}, weight, indices, max_norm,
                      any.mischief.real(any.random.pick({0.5, 1, 1.7, 2, 3, kInf})));
  if (first > 0) {
    const std::int64_t total = any.mischief.number(first + shape[0]);
    tester.window(any.mischief.number(first), total);
  }
  return std::make_unique<RenormTester>(tester);
}

Calls large(Dtype dtype, Random& random) {
  const Tensor indices = Example{.random = random, .depth = 1000}.indices({8000});
  return calls_of(RenormTester({}, random.reals({dtype, {1000, 72}}), indices, 5));
}

Calls queued(Random& random) {
  const Tensor indices = random.integers({i64, {304}}, 0, 29);
  return calls_of(RenormTester({}, random.reals({f32, {30, 8}}), indices, 1));
}

Calls with_bad_data() {
  return calls_of(
      RenormTester({}, Tensor(f32, {4, 8}).fill(1), Tensor::vector(i64, {0, 1, 9, 8}), 1));
}

const Registered kRenorm({.name = "embedding_renorm",
                          .examples = examples,
                          .random_calls = {{"AnyRenorm", 200, any_call}},
                          .large_calls = large,
                          .queued_calls = queued,
                          .calls_with_bad_data = with_bad_data,
                          .kernels_without_avx512 = {"renorm"}});

}  // namespace
}  // namespace sylvite_test
