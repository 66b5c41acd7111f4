#include "bag/embedding_bag_tester.h"

#include <utility>

#include "harness/fixture.h"

namespace sylvite_test {
namespace {

void check_output(const std::string& name, const Tensor& actual, const sylvite_shape& reported,
                  const Expected& expected) {
  check_reported(name, reported, i64, expected.shape);
  check_matches(name, actual, expected);
}

}  // namespace

BagViews views_of(const EmbeddingBagArguments& arguments, Call& call, Traits of_weight) {
  return {call.input("weight", arguments.weight, of_weight),
          call.input("indices", arguments.indices, {.holds_indices = true}),
          call.input("offsets", arguments.offsets, {.holds_indices = true}),
          {.mode = arguments.mode,
           .include_last_offset = arguments.include_last_offset,
           .has_padding_idx = arguments.padding_idx.has_value(),
           .padding_idx = arguments.padding_idx.value_or(0),
           .per_sample_weights =
               call.input("per_sample_weights", arguments.per_sample_weights, {.optional = true}),
           .total_rows = arguments.total_rows,
           .first_row = arguments.first_row,
           .table_format = arguments.table_format,
           .scale_grad_by_freq = arguments.scale_grad_by_freq}};
}

EmbeddingBagTester::EmbeddingBagTester(const Context& context, const Tensor& weight,
                                       const Tensor& indices, const std::optional<Tensor>& offsets)
    : EmbeddingBagTester(context, {weight, indices, offsets}) {}

EmbeddingBagTester::EmbeddingBagTester(const Context& context, EmbeddingBagArguments arguments)
    : OperatorTester("embedding_bag", context), arguments_(std::move(arguments)) {}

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

EmbeddingBagTester& EmbeddingBagTester::table_format(std::int32_t format) {
  arguments_.table_format = format;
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

std::string EmbeddingBagTester::describe_options() const { return describe_lookup(arguments_); }

Functions EmbeddingBagTester::bind(Call& call, const Tensor& out) const {
  const sylvite_bag_lookup in = lookup_in(call);
  const sylvite_tensor* pooled = call.output("out", out);
  return {[=](sylvite_context* context) {
            return sylvite_embedding_bag(context, in.weight, in.indices, in.offsets, pooled,
                                         in.options);
          },
          [=](sylvite_shape* shape) {
            sylvite_embedding_bag_shapes shapes = {sizeof shapes};
            const sylvite_status status =
                sylvite_embedding_bag_shape(in.weight, in.indices, in.offsets,
                                            shape != nullptr ? &shapes : nullptr, in.options);
            if (shape != nullptr) *shape = shapes.out;
            return status;
          }};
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

void EmbeddingBagTester::infer_all(sylvite_embedding_bag_shapes& shapes) const {
  Call call = Call::of_shapes();
  const auto [weight, indices, offsets, options] = lookup_in(call);
  sylvite_embedding_bag_shape(weight, indices, offsets, &shapes, options);
}

sylvite_bag_lookup EmbeddingBagTester::lookup_in(Call& call) const {
  auto [weight, indices, offsets, options] = views_of(arguments_, call);
  options.offset2bag = call.output("offset2bag", offset2bag_, {.optional = true});
  options.bag_size = call.output("bag_size", bag_size_, {.optional = true});
  options.max_indices = call.output("max_indices", max_indices_, {.optional = true});
  return {weight, indices, offsets, call.options(options)};
}

std::string describe_lookup(const EmbeddingBagArguments& arguments) {
  const auto& [weight, indices, offsets, mode, last, padding, weights, total, first, format,
               by_frequency] = arguments;
  return " in mode " + std::to_string(mode) + (last ? ", include_last_offset" : "") +
         (padding ? ", padding_idx " + std::to_string(*padding) : "") +
         (total != 0 ? ", from row " + std::to_string(first) + " of " + std::to_string(total)
                     : "") +
         (format != SYLVITE_TABLE_FLOAT ? ", table_format " + std::to_string(format) : "") +
         (by_frequency ? ", scale_grad_by_freq" : "");
}

testing::AssertionResult every_reduction_matches(const EmbeddingBagTester& sum, Random& random,
                                                 Layout out) {
  const Tensor weights =
      random.small_integers({value_dtype(sum.arguments()), sum.arguments().indices.shape()});
  const auto variant = [&](std::int32_t mode) { return EmbeddingBagTester(sum).mode(mode); };
  for (EmbeddingBagTester tester : {
           sum,
           variant(SYLVITE_BAG_SUM).per_sample_weights(weights).padding_idx(1),
           variant(SYLVITE_BAG_MEAN).padding_idx(1).with_optional_outputs(out),
           variant(SYLVITE_BAG_MEAN).per_sample_weights(weights),
           variant(SYLVITE_BAG_MAX),
           variant(SYLVITE_BAG_MAX).padding_idx(1).with_optional_outputs(out),
       }) {
    if (auto result = tester.out_layout(out).matches_reference(); !result) return result;
  }
  return testing::AssertionSuccess();
}

EmbeddingBagTester BackendTest::embedding_bag(const Tensor& weight, const Tensor& indices,
                                              const std::optional<Tensor>& offsets) const {
  return {context_, weight, indices, offsets};
}

}  // namespace sylvite_test
