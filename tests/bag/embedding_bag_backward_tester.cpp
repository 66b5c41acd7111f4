#include "support/embedding_bag_backward_tester.h"

#include <algorithm>
#include <array>

#include "support/embedding_bag_reference.h"
#include "support/embedding_bag_tester.h"
#include "support/shape_only.h"

namespace sylvite_test {
namespace {

using Shapes = sylvite_embedding_bag_gradient_shapes;
using Member = BagGradients::Member;

struct Gradient {
  const char* name;
  Member tensor;
  sylvite_shape Shapes::* shape;
};

constexpr auto kGradients = std::to_array<Gradient>({
    {"weight's gradient", &BagGradients::weight, &Shapes::weight},
    {"sparse_count", &BagGradients::sparse_count, &Shapes::sparse_count},
    {"sparse_rows", &BagGradients::sparse_rows, &Shapes::sparse_rows},
    {"sparse_values", &BagGradients::sparse_values, &Shapes::sparse_values},
    {"per_sample_weights' gradient", &BagGradients::per_sample_weights,
     &Shapes::per_sample_weights},
});

Expected reference_for(Member gradient, const BagBackwardArguments& arguments, Dtype out) {
  if (gradient == &BagGradients::weight) return dense_gradient_reference(arguments, out);
  if (gradient == &BagGradients::per_sample_weights) {
    return per_sample_gradient_reference(arguments, out);
  }
  const bool are_values = gradient == &BagGradients::sparse_values;
  const SparseGradient sparse = sparse_gradient_reference(arguments, are_values ? out : f64);
  if (are_values) return sparse.values;
  return gradient == &BagGradients::sparse_rows ? sparse.rows : sparse.count;
}

void clear_past_the_count(const BagGradients& gradients) {
  const auto room = static_cast<double>(gradients.sparse_rows->size());
  const double count = std::clamp(gradients.sparse_count->values().at(0), 0.0, room);
  for (const Tensor& buffer : {*gradients.sparse_rows, *gradients.sparse_values}) {
    buffer.slice(0, static_cast<std::int64_t>(count), buffer.shape()[0]).fill(0);
  }
}

}  // namespace

BagBackwardTester::BagBackwardTester(const Context& context, const Tensor& grad_out,
                                     const EmbeddingBagArguments& forward)
    : OperatorTester("embedding_bag_backward", context), arguments_{grad_out, forward} {}

BagBackwardTester& BagBackwardTester::sparse(Layout layout) {
  Shapes shapes = {sizeof shapes};
  infer_all(shapes);
  chosen_ = &BagGradients::sparse_values;
  out_layout(layout);
  return beside({.sparse_rows = Tensor(i64, sizes_of(shapes.sparse_rows), layout),
                 .sparse_count = Tensor(i64, {})});
}

BagBackwardTester& BagBackwardTester::of_per_sample_weights() {
  chosen_ = &BagGradients::per_sample_weights;
  return beside({});
}

BagBackwardTester& BagBackwardTester::beside(const BagGradients& others) {
  others_ = others;
  return *this;
}

BagBackwardTester& BagBackwardTester::with_every_gradient(Layout layout,
                                                          std::optional<Dtype> dtype) {
  Shapes shapes = {sizeof shapes};
  infer_all(shapes);
  for (const auto& [name, tensor, shape] : kGradients) {
    const Dtype type = dtype && dtype_of(tensor) != i64 ? *dtype : dtype_of(tensor);
    if (tensor != chosen_) others_.*tensor = Tensor(type, sizes_of(shapes.*shape), layout);
  }
  if (arguments_.forward.mode == SYLVITE_BAG_MAX) others_.per_sample_weights.reset();
  return *this;
}

BagBackwardTester& BagBackwardTester::max_indices(const Tensor& winners) {
  arguments_.max_indices = winners;
  return *this;
}

BagBackwardTester& BagBackwardTester::after_forward(Layout layout) {
  if (arguments_.forward.mode != SYLVITE_BAG_MAX) return *this;
  const Expected winners = max_indices_reference(arguments_.forward);
  Values rows;
  for (const Bounded& row : winners.elements) rows.push_back(static_cast<double>(row.value));
  return max_indices(Tensor(i64, winners.shape, layout).assign(rows));
}

BagBackwardTester& BagBackwardTester::without_weight_data() {
  has_weight_data_ = false;
  return *this;
}

Bytes BagBackwardTester::output_bits() const {
  Bytes bits = OperatorTester::output_bits();
  for (const Gradient& gradient : kGradients) append_bytes(others_.*gradient.tensor, bits);
  return bits;
}

std::string BagBackwardTester::describe_arguments() const {
  std::string text = describe_lookup(arguments_.forward) +
                     line_for("grad_out", arguments_.grad_out) +
                     line_for("max_indices", arguments_.max_indices);
  for (const auto& [name, tensor, shape] : kGradients) {
    text += tensor == chosen_ ? std::string("\n  out is ") + name : line_for(name, others_.*tensor);
  }
  return text;
}

Outcome BagBackwardTester::call_shape_function(sylvite_shape& out) const {
  Shapes shapes = {sizeof shapes};
  Outcome outcome = infer_all(shapes);
  out = shapes.*std::ranges::find(kGradients, chosen_, &Gradient::tensor)->shape;
  return outcome;
}

Outcome BagBackwardTester::call_operator(Call& call, const Tensor& out) const {
  BagViews views = views_of(arguments_.forward, call);
  views.options.max_indices = call.input(arguments_.max_indices);
  const sylvite_tensor* grad_out = call.input(arguments_.grad_out);
  sylvite_tensor weight = *views.weight;
  if (!has_weight_data_) weight.data = nullptr;

  BagGradients all = others_;
  all.*chosen_ = out;
  const sylvite_embedding_bag_gradients gradients = {
      .struct_size = sizeof gradients,
      .weight = call.output(all.weight),
      .sparse_rows = call.partial_output(all.sparse_rows),
      .sparse_values = call.partial_output(all.sparse_values),
      .sparse_count = call.output(all.sparse_count),
      .per_sample_weights = call.output(all.per_sample_weights)};
  Outcome outcome = call.run([&](sylvite_context* context) {
    return sylvite_embedding_bag_backward(context, grad_out, &weight, views.indices, views.offsets,
                                          &gradients, &views.options);
  });
  if (outcome.status == SYLVITE_OK && all.sparse_rows && all.sparse_values && all.sparse_count) {
    clear_past_the_count(all);
  }
  return outcome;
}

Expected BagBackwardTester::reference(Dtype out) const {
  return reference_for(chosen_, arguments_, out);
}

void BagBackwardTester::check_optional_outputs() const {
  Shapes shapes = {sizeof shapes};
  infer_all(shapes);
  for (const auto& [name, tensor, shape] : kGradients) {
    const std::optional<Tensor>& actual = others_.*tensor;
    if (!actual) continue;
    const Expected expected = reference_for(tensor, arguments_, actual->dtype());
    check_reported(name, shapes.*shape, dtype_of(tensor), expected.shape);
    check_matches(name, *actual, expected);
  }
}

Outcome BagBackwardTester::infer_all(Shapes& shapes) const {
  ShapesOnly source;
  BagViews views = views_of(arguments_.forward, source);
  views.options.max_indices = source.input(arguments_.max_indices);
  return sylvite_embedding_bag_backward_shape(source.input(arguments_.grad_out), views.weight,
                                              views.indices, views.offsets, &shapes,
                                              &views.options);
}

Dtype BagBackwardTester::dtype_of(Member gradient) const {
  if (gradient == &BagGradients::sparse_rows || gradient == &BagGradients::sparse_count) return i64;
  const EmbeddingBagArguments& forward = arguments_.forward;
  const bool of_weights = gradient == &BagGradients::per_sample_weights;
  return (of_weights ? forward.per_sample_weights.value_or(forward.weight) : forward.weight)
      .dtype();
}

}  // namespace sylvite_test
