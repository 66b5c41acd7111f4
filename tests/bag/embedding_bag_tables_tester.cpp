#include "bag/embedding_bag_tables_tester.h"

#include <utility>

namespace sylvite_test {

BagTablesTester::BagTablesTester(const Context& context, std::vector<EmbeddingBagTester> lookups)
    : OperatorTester("embedding_bag_tables", context), lookups_(std::move(lookups)) {}

Dtype BagTablesTester::inferred_dtype() const {
  for (const EmbeddingBagTester& lookup : lookups_) {
    if (lookup.inferred_dtype() != lookups_.front().inferred_dtype()) return f32;
  }
  return lookups_.empty() ? f32 : lookups_.front().inferred_dtype();
}

std::string BagTablesTester::describe_options() const {
  std::string text;
  for (std::size_t i = 0; i < lookups_.size(); ++i) {
    text += "\n lookups[" + std::to_string(i) + "]" + lookups_[i].describe_options();
  }
  return text;
}

Functions BagTablesTester::bind(Call& call, const Tensor& out) const {
  std::vector<sylvite_bag_lookup> lookups;
  for (const EmbeddingBagTester& lookup : lookups_) lookups.push_back(lookup.lookup_in(call));
  const sylvite_tensor* pooled = call.output("out", out);
  const auto* options = call.options(sylvite_embedding_bag_tables_options{});
  return {[=](sylvite_context* context) {
            // A copy that ends with the call, as work that is queued or captured must not need it.
            return sylvite_embedding_bag_tables(context, std::vector(lookups).data(),
                                                std::ssize(lookups), pooled, options);
          },
          [=](sylvite_shape* shape) {
            return sylvite_embedding_bag_tables_shape(lookups.data(), std::ssize(lookups), shape,
                                                      options);
          }};
}

Expected BagTablesTester::reference(Dtype out) const {
  std::vector<Expected> blocks;
  Expected joined = {{0, 0}};
  for (const EmbeddingBagTester& lookup : lookups_) {
    const Expected& block = blocks.emplace_back(embedding_bag_reference(lookup.arguments(), out));
    joined.shape = {block.shape[0], joined.shape[1] + block.shape[1]};
  }
  for (std::int64_t bag = 0; bag < joined.shape[0]; ++bag) {
    for (const auto& [shape, elements] : blocks) {
      const auto row = elements.begin() + bag * shape[1];
      joined.elements.insert(joined.elements.end(), row, row + shape[1]);
    }
  }
  return joined;
}

void BagTablesTester::check_optional_outputs() const {
  for (const EmbeddingBagTester& lookup : lookups_) lookup.check_optional_outputs();
}

}  // namespace sylvite_test
