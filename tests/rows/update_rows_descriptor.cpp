// Enters update_rows in the shared suites and the fuzzer.
#include <algorithm>

#include "harness/calls/descriptor.h"
#include "harness/calls/random_calls.h"
#include "rows/random_tables.h"
#include "rows/update_rows_tester.h"

namespace sylvite_test {
namespace {

Calls examples(const Example& e) {
  if (std::ranges::count(kFloatTypes, e.dtype) == 0) return {};
  Calls calls;
  for (const std::int32_t rule : kUpdateRules) {
    // As many indices as rows, so that the call is still valid without them.
    const Tensor weight = e.values({e.batch, e.width});
    const Tensor indices = distinct_rows(e.allocate(e.index_dtype, {e.batch}), e.batch, e.random);
    const Tensor values = e.values({e.batch, e.width});
    add(calls, UpdateTester({}, weight, indices, values, 0.5, {.rule = rule, .weight_decay = 0.25},
                            state_for(rule, weight, e.random, e.allocate)));
  }
  return calls;
}

AnyCall any_call(RandomCall& any) {
  Random& random = any.random;
  const Shape shape = table_shape(any);
  const Dtype dtype = random.pick(kFloatTypes);
  const Tensor weight = random.reals(any.mischief.distinct(dtype, shape), -9, 9);
  std::optional<Tensor> indices;
  Shape touched = shape;
  if (random.chance(0.8)) {
    touched[0] = random.size(shape[0]);
    const Tensor room = any.mischief.distinct(random.chance(0.5) ? i32 : i64, {touched[0]});
    indices = any.mischief.entries(distinct_rows(room, shape[0], random));
  }
  const Tensor values =
      any.sometimes_special(random.reals(any.mischief.input(any.same_or_wide(dtype), touched)));
  const auto flag = [&] { return random.chance(0.3) ? 1 : 0; };
  const sylvite_update_rows_options options{
      .rule = static_cast<std::int32_t>(any.mischief.number(random.pick(kUpdateRules))),
      .maximize = flag(),
      .weight_decay = random.pick({0, 0, 0.1}),
      .decoupled_weight_decay = flag(),
      .has_eps = flag(),
      .eps = 0.01,
      .has_betas = flag(),
      .beta1 = any.mischief.real(0.5),
      .beta2 = 0.75,
      .steps_taken = any.mischief.number(random.size(1000)),
      .seed = static_cast<std::uint64_t>(awkward_integer(random))};
  const auto laid_out = [&](Dtype type, const Shape& sizes) {
    return any.mischief.distinct(type, sizes);
  };
  const OptimiserState state = state_for(options.rule, weight, random, laid_out);
  return std::make_unique<UpdateTester>(Context(), weight, indices, values, random.real(0, 2),
                                        options, state);
}

UpdateTester on_some_rows(std::int32_t rule, const Tensor& weight, std::int64_t count,
                          Random& random) {
  const Tensor indices = distinct_rows({i64, {count}}, weight.shape()[0], random);
  const Tensor values = random.reals({weight.dtype(), {count, weight.shape()[1]}});
  return {{}, weight, indices, values, 0.1, {.rule = rule}, state_for(rule, weight, random)};
}

Calls large(Dtype dtype, Random& random) {
  const auto call = [&](std::int32_t rule) {
    return on_some_rows(rule, random.reals({dtype, {1000, 72}}), 800, random);
  };
  return calls_of(call(SYLVITE_UPDATE_ROWWISE_ADAGRAD), call(SYLVITE_UPDATE_ADAM));
}

Calls queued(Random& random) {
  const Tensor weight = random.reals({f32, {30, 8}});
  return calls_of(on_some_rows(SYLVITE_UPDATE_ROWWISE_ADAGRAD, weight, 20, random));
}

Calls with_bad_data() {
  const Tensor weight = Tensor(f32, {4, 8}).fill(1), values = Tensor(f32, {4, 8}).fill(1);
  return calls_of(UpdateTester({}, weight, Tensor::vector(i64, {0, 1, 9, 8}), values, 1));
}

const Registered kUpdateRows({.name = "update_rows",
                              .examples = examples,
                              .random_calls = {{"AnyUpdate", 400, any_call}},
                              .large_calls = large,
                              .queued_calls = queued,
                              .calls_with_bad_data = with_bad_data,
                              .kernels_without_avx512 = {"update_rows"}});

}  // namespace
}  // namespace sylvite_test
