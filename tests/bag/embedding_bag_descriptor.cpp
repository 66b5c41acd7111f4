// Enters embedding_bag in the shared suites and the fuzzer.
#include "bag/bags.h"
#include "bag/lookups.h"

namespace sylvite_test {
namespace {

Calls examples(const Example& e) {
  const Tensor weight = e.values({e.depth, e.width});
  const EmbeddingBagTester sum({}, lookup_with_offsets(e, weight));
  const EmbeddingBagTester max = EmbeddingBagTester(sum).mode(SYLVITE_BAG_MAX);
  const Tensor weights = e.values(sum.arguments().indices.shape());
  return calls_of(EmbeddingBagTester({}, even_lookup(e, weight)), sum, max,
                  EmbeddingBagTester(sum).per_sample_weights(weights).with_optional_outputs(),
                  EmbeddingBagTester(max).with_optional_outputs());
}

AnyCall any_call(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  auto tester = with_any_optional_outputs(any, any_lookup(any, dtype, bag_count(any), 0.4));
  return any.into_any_output(tester, any.same_or_wide(dtype));
}

Calls large(Dtype dtype, Random& random) {
  Calls calls;
  constexpr std::int64_t kRows = 300;
  std::vector<std::int64_t> lengths(600);
  for (std::int64_t& length : lengths) length = random.size(100);
  lengths[200] = 15000;
  const Bags bags(lengths);
  const Tensor indices = random.integers({i64, {bags.entries}}, 0, kRows - 1);
  const auto pool = [&](Layout layout) {
    return EmbeddingBagTester({}, random.reals({dtype, {kRows, 72}, layout}), indices,
                              bags.offsets());
  };
  add(calls, pool(Layout::row_major));
  add(calls, pool(Layout::row_major).mode(SYLVITE_BAG_MAX).with_optional_outputs());
  add(calls, pool(Layout::column_major)
                 .mode(SYLVITE_BAG_MEAN)
                 .padding_idx(7)
                 .per_sample_weights(random.reals({dtype, indices.shape()})));
  return calls;
}

Calls queued(Random& random) {
  Calls calls;
  const Bags bags({3, 0, 40, 1, 17});
  const Tensor weight = random.reals({f32, {30, 64}});
  const Tensor indices = random.integers({i64, {bags.entries}}, 0, 29);
  const EmbeddingBagTester sum({}, weight, indices, bags.offsets());
  add(calls, sum);
  add(calls, EmbeddingBagTester(sum).mode(SYLVITE_BAG_MAX).padding_idx(3).with_optional_outputs());

  const Tensor rows = random.integers({i32, {6, 4}, Layout::column_major}, 0, 29);
  add(calls, EmbeddingBagTester({}, weight.slice(1, 1, 8), rows, std::nullopt)
                 .mode(SYLVITE_BAG_MEAN)
                 .per_sample_weights(random.reals({f32, rows.shape()})));
  return calls;
}

Calls with_bad_data() {
  return calls_of(EmbeddingBagTester({}, lookup_of({0, 1, 9, 8}, {0, 1})),
                  EmbeddingBagTester({}, lookup_of({0, 1, 2}, {0, 2, 1})));
}

const Registered kEmbeddingBag({.name = "embedding_bag",
                                .examples = examples,
                                .random_calls = {{"AnyLookup", 1000, any_call}},
                                .large_calls = large,
                                .queued_calls = queued,
                                .calls_with_bad_data = with_bad_data});

}  // namespace
}  // namespace sylvite_test
