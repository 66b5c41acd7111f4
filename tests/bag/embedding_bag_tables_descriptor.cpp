// Enters embedding_bag_tables in the shared suites and the fuzzer.
#include "bag/embedding_bag_tables_tester.h"
#include "bag/lookups.h"
#include "rows/quantised_table.h"

namespace sylvite_test {
namespace {

// The same lookup in another table.
EmbeddingBagTester in_table(const Tensor& weight, EmbeddingBagArguments lookup) {
  lookup.weight = weight;
  return {{}, lookup};
}

Calls examples(const Example& e) {
  const Tensor weight = e.values({e.depth, e.width});
  const EmbeddingBagArguments even = even_lookup(e, weight);
  const EmbeddingBagTester with_offsets({}, lookup_with_offsets(e, weight));
  const std::int64_t split = e.width * 3 / 4;
  return calls_of(
      BagTablesTester({}, {in_table(weight.slice(1, 0, split), even),
                           in_table(weight.slice(1, split, e.width), even)}),
      BagTablesTester({}, {in_table({e.dtype, {e.depth, 0}}, even), in_table(weight, even)}),
      BagTablesTester({}, {with_offsets, with_offsets}));
}

AnyCall any_call(RandomCall& any) {
  const Dtype first = any.random.pick(kFloatTypes);
  const bool mixed = first != f64 && any.random.chance(0.5);
  const std::int64_t bags = any.random.size(20);
  std::vector<EmbeddingBagTester> lookups;
  for (std::int64_t left = any.mischief.strikes() ? 0 : any.random.integer(1, 5); left > 0;
       --left) {
    const Dtype dtype = mixed ? any.random.pick(std::array{f16, bf16, f32}) : first;
    lookups.push_back(with_any_optional_outputs(any, any_lookup(any, dtype, bags, 0.4)));
  }
  BagTablesTester tester({}, lookups);
  return any.into_any_output(tester, mixed ? f32 : any.same_or_wide(first));
}

Calls large(Dtype dtype, Random& random) {
  const auto lookup = [&](const Tensor& weight) {
    return EmbeddingBagTester({}, skewed_lookup(weight, random));
  };
  const Tensor weight = random.reals({dtype, {1000, 72}});
  std::vector lookups = {lookup(weight), lookup(weight.slice(1, 0, 9)).mode(SYLVITE_BAG_MAX)};
  if (dtype != f64) lookups.push_back(lookup(pack_reference(weight, k4Bit)).table_format(k4Bit));
  return calls_of(BagTablesTester({}, lookups));
}

Calls queued(Random& random) {
  const auto table = [&] { return random.reals({f32, {30, 8}}); };
  const EmbeddingBagArguments lookup = small_lookup(table(), random);
  return calls_of(
      BagTablesTester({}, {in_table(table(), lookup),
                           in_table(pack_reference(table(), k8Bit), lookup).table_format(k8Bit),
                           in_table(table(), lookup)}));
}

Calls with_bad_data() {
  return calls_of(BagTablesTester({}, {EmbeddingBagTester({}, lookup_of({0, 1}, {0, 1})),
                                       EmbeddingBagTester({}, lookup_of({0, 1, 9, 8}, {0, 1}))}));
}

const Registered kTables({.name = "embedding_bag_tables",
                          .examples = examples,
                          .random_calls = {{"AnyTables", 80, any_call}},
                          .large_calls = large,
                          .queued_calls = queued,
                          .calls_with_bad_data = with_bad_data});

}  // namespace
}  // namespace sylvite_test
