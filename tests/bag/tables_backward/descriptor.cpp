// Enters embedding_bag_tables_backward in the shared suites and the fuzzer.
#include "bag/embedding_bag_tester.h"
#include "bag/lookups.h"
#include "bag/tables_backward/tester.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

// Each lookup, beside its own columns of grad_out.
std::vector<BagBackwardTester> side_by_side(const Tensor& grad_out,
                                            const std::vector<EmbeddingBagArguments>& lookups) {
  std::vector<BagBackwardTester> each;
  std::int64_t column = 0;
  for (const EmbeddingBagArguments& lookup : lookups) {
    const std::int64_t end = column + lookup.weight.shape()[1];
    each.emplace_back(Context(), grad_out.slice(1, column, end), lookup);
    column = end;
  }
  return each;
}

Calls examples(const Example& e) {
  const Tensor grad_out = e.values({e.batch, e.width}), weight = e.values({e.depth, e.width});
  // Several lookups have widths that only add up to the example's, so the other calls have those.
  const std::vector lookups = {lookup_with_offsets(e, weight)};
  return calls_of(BagTablesBackwardTester({}, grad_out, side_by_side(grad_out, lookups)));
}

// The lookups are sound, since embedding_bag_backward's own calls try the spoiled ones.
AnyCall any_call(RandomCall& any) {
  Random& random = any.random;
  RandomCall sound(random);
  const Dtype first = random.pick(kFloatTypes);
  const bool mixed = first != f64 && random.chance(0.5);
  const std::int64_t bags = random.size(20);
  std::vector<EmbeddingBagArguments> forward;
  std::int64_t width = 0;
  for (std::int64_t left = random.integer(1, 3); left > 0; --left) {
    const Dtype dtype = mixed ? random.pick(std::array{f16, bf16, f32}) : first;
    width += forward.emplace_back(any_lookup(sound, dtype, bags, 0)).weight.shape()[1];
  }
  const Tensor grad_out = sound.operand(mixed ? f32 : any.same_or_wide(first), {bags, width});
  std::vector<BagBackwardTester> lookups = side_by_side(grad_out, forward);
  for (BagBackwardTester& lookup : lookups) {
    lookup.after_forward();
    if (random.chance(0.4)) lookup.sparse();
    if (random.chance(0.4)) lookup.with_every_gradient();
  }
  const BagTablesBackwardTester tester({}, grad_out, lookups);
  return any.into_any_output(tester, tester.result_dtype());
}

// Two small tables around one that is worth all the threads.
Calls large(Dtype dtype, Random& random) {
  const Example e{.random = random, .batch = 200, .depth = 300, .dtype = dtype};
  const auto lookup = [&](std::int64_t width, std::int64_t length) {
    return EmbeddingBagArguments{random.reals({dtype, {e.depth, width}}),
                                 e.indices({e.batch, length})};
  };
  const Tensor grad_out = random.reals({dtype, {e.batch, 40}});

  auto lookups =
      side_by_side(grad_out, {lookup(8, 2), lookup(8, 3), lookup(16, 170), lookup(8, 1)});
  lookups[2].sparse();
  return calls_of(BagTablesBackwardTester({}, grad_out, lookups));
}

Calls queued(Random& random) {
  const EmbeddingBagArguments lookup = small_lookup(random.reals({f32, {30, 8}}), random);
  const Tensor grad_out = random.reals({f32, {4, 16}});
  return calls_of(BagTablesBackwardTester({}, grad_out, side_by_side(grad_out, {lookup, lookup})));
}

BagTablesBackwardTester second_is_bad(const Context& context) {
  const Tensor grad_out = Tensor(f32, {2, 16}).fill(1);
  return {context, grad_out,
          side_by_side(grad_out, {lookup_of({0, 1}, {0, 1}), lookup_of({0, 1, 9, 8}, {0, 1})})};
}

void names_the_bad_lookup(const Context& context) {
  EXPECT_TRUE(second_is_bad(context).refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                                      {"lookups[1]: indices[2] is 9"}));
}

void refuses_one_gradient_for_two_lookups(const Context& context) {
  const Tensor grad_out = Tensor(f32, {2, 16}).fill(1);
  const EmbeddingBagArguments lookup = lookup_of({0, 1}, {0, 1});
  const Tensor shared(f32, lookup.weight.shape());
  auto lookups = side_by_side(grad_out, {lookup, lookup});
  lookups[1].of_per_sample_weights().beside({.weight = shared});
  EXPECT_TRUE(BagTablesBackwardTester(context, grad_out, lookups)
                  .into(shared)
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"overlaps"}));
}

const Registered kTablesBackward({.name = "embedding_bag_tables_backward",
                                  .examples = examples,
                                  .random_calls = {{"AnyTablesGradients", 60, any_call}},
                                  .large_calls = large,
                                  .queued_calls = queued,
                                  .calls_with_bad_data = [] { return calls_of(second_is_bad({})); },
                                  .kernels_without_avx512 = {"routed", "dots", "scatter"},
                                  .own_tests = {{"NamesTheBadLookup", names_the_bad_lookup},
                                                {"RefusesOneGradientForTwoLookups",
                                                 refuses_one_gradient_for_two_lookups}}});

}  // namespace
}  // namespace sylvite_test
