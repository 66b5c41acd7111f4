#include "support/embedding_bag_tables_tester.h"

#include <utility>

#include "support/shape_only.h"

namespace sylvite_test {
namespace {

// They point into `views`.
std::vector<sylvite_bag_lookup> api_lookups(const std::vector<BagViews>& views) {
  std::vector<sylvite_bag_lookup> lookups;
  for (const auto& [weight, indices, offsets, options] : views) {
    lookups.push_back({weight, indices, offsets, &options});
  }
  return lookups;
}

}  // namespace

BagTablesTester::BagTablesTester(const Context& context, std::vector<EmbeddingBagTester> lookups)
    : OperatorTester("embedding_bag_tables", context), lookups_(std::move(lookups)) {}

Bytes BagTablesTester::output_bits() const {
  Bytes bits = OperatorTester::output_bits();
  for (const EmbeddingBagTester& lookup : lookups_) lookup.append_optional_outputs(bits);
  return bits;
}

Dtype BagTablesTester::operand_dtype() const {
  for (const EmbeddingBagTester& lookup : lookups_) {
    if (lookup.operand_dtype() != lookups_.front().operand_dtype()) return f32;
  }
  return lookups_.empty() ? f32 : lookups_.front().operand_dtype();
}

std::string BagTablesTester::describe_arguments() const {
  std::string text;
  for (std::size_t i = 0; i < lookups_.size(); ++i) {
    text += "\n lookups[" + std::to_string(i) + "]" + lookups_[i].describe_arguments();
  }
  return text;
}

Outcome BagTablesTester::call_shape_function(sylvite_shape& out) const {
  ShapesOnly source;
  std::vector<BagViews> views;
  for (const EmbeddingBagTester& lookup : lookups_) {
    views.push_back(views_of(lookup.arguments(), source));
  }
  return sylvite_embedding_bag_tables_shape(api_lookups(views).data(), std::ssize(views), &out,
                                            nullptr);
}

Outcome BagTablesTester::call_operator(Call& call, const Tensor& out) const {
  std::vector<BagViews> views;
  for (const EmbeddingBagTester& lookup : lookups_) views.push_back(lookup.views_in(call));
  const sylvite_tensor* pooled = call.output(out);

  // The array does not outlive the call, as work that is queued or captured must not need it.
  return call.run([&](sylvite_context* context) {
    return sylvite_embedding_bag_tables(context, api_lookups(views).data(), std::ssize(views),
                                        pooled, nullptr);
  });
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
