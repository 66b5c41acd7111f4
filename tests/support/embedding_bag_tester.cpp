#include "support/embedding_bag_tester.h"

#include "support/shape_only.h"

namespace sylvite_test {
namespace {

std::string line_for(const std::string& name, const std::optional<Tensor>& tensor) {
  return tensor ? "\n  " + name + ": " + tensor->describe() : "";
}

void check_output(const std::string& name, const Tensor& actual, const sylvite_shape& reported,
                  const Expected& expected) {
  check_reported(name, reported, i64, expected.shape);
  check_matches(name, actual, expected);
}

}  // namespace

EmbeddingBagTester::EmbeddingBagTester(const Context& context, const Tensor& weight,
                                       const Tensor& indices, const std::optional<Tensor>& offsets)
    : OperatorTester("embedding_bag", context), arguments_{weight, indices, offsets} {}

EmbeddingBagTester& EmbeddingBagTester::mode(std::int32_t mode) {
  arguments_.mode = mode;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::include_last_offset(bool on) {
  arguments_.include_last_offset = on;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::padding_idx(std::int64_t row) {
  arguments_.padding_idx = row;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::per_sample_weights(const Tensor& weights) {
  arguments_.per_sample_weights = weights;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::window(std::int64_t first_row, std::int64_t total_rows) {
  arguments_.first_row = first_row;
  arguments_.total_rows = total_rows;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::offset2bag(const Tensor& out) {
  offset2bag_ = out;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::bag_size(const Tensor& out) {
  bag_size_ = out;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::max_indices(const Tensor& out) {
  max_indices_ = out;
  return *this;
}

EmbeddingBagTester& EmbeddingBagTester::with_optional_outputs(Layout layout) {
  sylvite_embedding_bag_shapes shapes = {sizeof shapes};
  infer_all(shapes);
  if (arguments_.mode == SYLVITE_BAG_MAX) max_indices({i64, sizes_of(shapes.max_indices), layout});
  return offset2bag({i64, sizes_of(shapes.offset2bag), layout})
      .bag_size({i64, sizes_of(shapes.bag_size), layout});
}

Bytes EmbeddingBagTester::output_bits() const {
  Bytes bits = OperatorTester::output_bits();
  for (const std::optional<Tensor>& output : {offset2bag_, bag_size_, max_indices_}) {
    const Bytes more = output ? output->bytes() : Bytes();
    bits.insert(bits.end(), more.begin(), more.end());
  }
  return bits;
}

std::string EmbeddingBagTester::describe_arguments() const {
  const auto& [weight, indices, offsets, mode, last, padding, weights, total, first] = arguments_;
  return " in mode " + std::to_string(mode) + (last ? ", include_last_offset" : "") +
         (padding ? ", padding_idx " + std::to_string(*padding) : "") +
         (total != 0 ? ", from row " + std::to_string(first) + " of " + std::to_string(total)
                     : "") +
         line_for("weight", weight) + line_for("indices", indices) + line_for("offsets", offsets) +
         line_for("per_sample_weights", weights) + line_for("offset2bag", offset2bag_) +
         line_for("bag_size", bag_size_) + line_for("max_indices", max_indices_);
}

Outcome EmbeddingBagTester::call_shape_function(sylvite_shape& out) const {
  sylvite_embedding_bag_shapes shapes = {sizeof shapes};
  Outcome outcome = infer_all(shapes);
  out = shapes.out;
  return outcome;
}

Outcome EmbeddingBagTester::call_operator(Call& call, const Tensor& out) const {
  sylvite_embedding_bag_options plain = options();
  plain.per_sample_weights = call.input(arguments_.per_sample_weights);
  plain.offset2bag = call.output(offset2bag_);
  plain.bag_size = call.output(bag_size_);
  plain.max_indices = call.output(max_indices_);
  const sylvite_tensor* weight = call.input(arguments_.weight);
  const sylvite_tensor* indices = call.input(arguments_.indices);
  const sylvite_tensor* offsets = call.input(arguments_.offsets);
  const sylvite_tensor* pooled = call.output(out);
  return call.run([&](sylvite_context* context) {
    return sylvite_embedding_bag(context, weight, indices, offsets, pooled, &plain);
  });
}

Expected EmbeddingBagTester::reference(Dtype out) const {
  return embedding_bag_reference(arguments_, out);
}

void EmbeddingBagTester::check_optional_outputs() const {
  sylvite_embedding_bag_shapes shapes = {sizeof shapes};
  infer_all(shapes);
  if (offset2bag_) {
    check_output("offset2bag", *offset2bag_, shapes.offset2bag, offset2bag_reference(arguments_));
  }
  if (bag_size_) {
    check_output("bag_size", *bag_size_, shapes.bag_size, bag_size_reference(arguments_));
  }
  if (max_indices_) {
    check_output("max_indices", *max_indices_, shapes.max_indices,
                 max_indices_reference(arguments_));
  }
}

Outcome EmbeddingBagTester::infer_all(sylvite_embedding_bag_shapes& shapes) const {
  const ShapeOnly weights(arguments_.per_sample_weights);
  sylvite_embedding_bag_options plain = options();
  plain.per_sample_weights = weights;
  return sylvite_embedding_bag_shape(ShapeOnly(arguments_.weight), ShapeOnly(arguments_.indices),
                                     ShapeOnly(arguments_.offsets), &shapes, &plain);
}

sylvite_embedding_bag_options EmbeddingBagTester::options() const {
  return {.struct_size = sizeof(sylvite_embedding_bag_options),
          .mode = arguments_.mode,
          .include_last_offset = arguments_.include_last_offset,
          .has_padding_idx = arguments_.padding_idx.has_value(),
          .padding_idx = arguments_.padding_idx.value_or(0),
          .total_rows = arguments_.total_rows,
          .first_row = arguments_.first_row};
}

}  // namespace sylvite_test
