#include "bag/lookups.h"

#include <vector>

#include "bag/bags.h"
#include "rows/random_tables.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kMostRaggedBags = 60;

// With the last offset included, there are entries left over.
void choose_entries(RandomCall& any, EmbeddingBagArguments& lookup, std::int64_t rows,
                    std::int64_t bags) {
  lookup.include_last_offset = any.random.chance(0.5);
  if (bags > kMostRaggedBags || any.random.chance(0.3)) {
    lookup.indices = any.indices_below(rows, {bags, any.random.size(5000 / (bags + 1) + 1)});
    return;
  }
  std::vector<std::int64_t> lengths(bags + (lookup.include_last_offset ? 1 : 0));
  for (std::int64_t& length : lengths)
    length = any.random.size(any.random.chance(0.02) ? 12000 : 40);
  Bags ragged(lengths);
  lookup.indices = any.indices_below(rows, {ragged.entries});
  Tensor offsets = any.mischief.distinct(any.random.pick(kIndexTypes), {std::ssize(lengths)});
  ragged.starts.resize(offsets.part_count(), static_cast<double>(ragged.entries));
  if (!any.mischief.strikes()) lookup.offsets = any.mischief.entries(offsets.assign(ragged.starts));
}

}  // namespace

EmbeddingBagArguments even_lookup(const Example& example, const Tensor& weight) {
  return {weight, example.indices({example.batch, example.bag_length})};
}

EmbeddingBagArguments lookup_with_offsets(const Example& example, const Tensor& weight) {
  const Bags bags(std::vector(example.batch, example.bag_length));
  return {weight, example.indices({bags.entries}),
          example.allocate(example.index_dtype, {example.batch}).assign(bags.starts)};
}

EmbeddingBagArguments skewed_lookup(const Tensor& weight, Random& random) {
  std::vector<std::int64_t> lengths(400);
  for (std::int64_t& length : lengths) length = random.size(50);
  lengths[100] = 3000;
  const Bags bags(lengths);
  Values indices(bags.entries);
  for (double& index : indices) {
    index = random.chance(0.33) ? 0 : random.integer(0, weight.shape()[0] - 1);
  }
  return {weight, Tensor::vector(i64, indices), bags.offsets()};
}

EmbeddingBagArguments small_lookup(const Tensor& weight, Random& random) {
  const Bags bags({3, 0, 300, 1});
  return {weight, random.integers({i64, {bags.entries}}, 0, 29), bags.offsets()};
}

EmbeddingBagArguments lookup_of(const Values& indices, const Values& offsets) {
  return {Tensor(f32, {4, 8}).fill(1), Tensor::vector(i64, indices), Tensor::vector(i64, offsets)};
}

EmbeddingBagArguments any_lookup(RandomCall& any, Dtype dtype, std::int64_t bags,
                                 double chance_of_codes) {
  const Shape shape = table_shape(any);
  const bool quantised = dtype == f32 && any.random.chance(chance_of_codes);
  const std::int32_t format = quantised ? any.random.pick(kQuantisedFormats) : SYLVITE_TABLE_FLOAT;
  EmbeddingBagArguments lookup = {
      quantised ? packed_table(any, shape, format) : any.operand(dtype, shape), {i64, {0}}};
  lookup.table_format = static_cast<std::int32_t>(any.mischief.number(format));

  std::int64_t rows = shape[0];
  if (any.random.chance(0.15)) {
    const std::int64_t first = any.random.size(50);
    rows += first + any.random.size(50);
    lookup.first_row = any.mischief.number(first);
    lookup.total_rows = any.mischief.number(rows);
  }
  choose_entries(any, lookup, rows, bags);
  lookup.mode = static_cast<std::int32_t>(any.mischief.number(any.random.pick(kBagModes)));
  if (any.random.chance(0.4))
    lookup.padding_idx = any.mischief.number(any.random.integer(-rows, rows - 1));
  if ((lookup.mode != SYLVITE_BAG_MAX || any.mischief.strikes()) && any.random.chance(0.5)) {
    lookup.per_sample_weights =
        any.operand(any.random.chance(0.5) ? dtype : f32, lookup.indices.shape());
  }
  return lookup;
}

EmbeddingBagTester with_any_optional_outputs(RandomCall& any, const EmbeddingBagArguments& lookup) {
  EmbeddingBagTester tester({}, lookup);
  const Shape out = tester.inferred_shape();
  if (out.empty()) return tester;
  if (any.random.chance(0.3)) tester.offset2bag(any.mischief.output(i64, lookup.indices.shape()));
  if (any.random.chance(0.3)) tester.bag_size(any.mischief.output(i64, {out[0]}));
  if ((lookup.mode == SYLVITE_BAG_MAX || any.mischief.strikes()) && any.random.chance(0.5)) {
    tester.max_indices(any.mischief.output(i64, out));
  }
  return tester;
}

std::int64_t bag_count(RandomCall& any) {
  return any.random.size(any.random.chance(0.15) ? 5000 : kMostRaggedBags);
}

}  // namespace sylvite_test
