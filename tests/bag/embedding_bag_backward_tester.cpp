#include "bag/embedding_bag_backward_tester.h"

#include <algorithm>
#include <array>

#include "bag/embedding_bag_tester.h"
#include "bag/reference/embedding_bag_reference.h"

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

const Gradient& gradient_named(Member tensor) {
  return *std::ranges::find(kGradients, tensor, &Gradient::tensor);
}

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

std::string BagBackwardTester::describe_options() const {
  return describe_lookup(arguments_.forward) + ", for " + gradient_named(chosen_).name;
}

BagBackwardTester::Views BagBackwardTester::views_in(Call& call, const Tensor& out) const {
  const BagGradients all = all_gradients(out);
  BagViews in = views_of(arguments_.forward, call, {.unread = !all.per_sample_weights});
  in.options.max_indices = call.input("max_indices", arguments_.max_indices);
  if (!has_weight_data_) in.weight->data = nullptr;
  const auto* options = call.options(in.options);
  const sylvite_embedding_bag_gradients gradients = {
      .struct_size = sizeof gradients,
      .weight = call.output("gradients->weight", all.weight, {.optional = true}),
      .sparse_rows = call.output("sparse_rows", all.sparse_rows, {.partial = true}),
      .sparse_values = call.output("sparse_values", all.sparse_values, {.partial = true}),
      .sparse_count = call.output("sparse_count", all.sparse_count),
      .per_sample_weights =
          call.output("gradients->per_sample_weights", all.per_sample_weights, {.optional = true})};
  return {{in.weight, in.indices, in.offsets, options}, gradients, gradient_named(chosen_).shape};
}

Functions BagBackwardTester::bind(Call& call, const Tensor& out) const {
  const sylvite_tensor* grad_out = call.input("grad_out", arguments_.grad_out);
  const Views views = views_in(call, out);
  const sylvite_bag_lookup in = views.lookup;
  const auto* const options = in.options;
  return {[=](sylvite_context* context) {
            return sylvite_embedding_bag_backward(context, grad_out, in.weight, in.indices,
                                                  in.offsets, &views.gradients, options);
          },
          [=, chosen = views.chosen](sylvite_shape* shape) {
            Shapes shapes = {sizeof shapes};
            const sylvite_status status =
                sylvite_embedding_bag_backward_shape(grad_out, in.weight, in.indices, in.offsets,
                                                     shape != nullptr ? &shapes : nullptr, options);
            if (shape != nullptr) *shape = shapes.*chosen;
            return status;
          }};
}

void BagBackwardTester::after_success(const Tensor& out) const {
  const BagGradients all = all_gradients(out);
  if (all.sparse_rows && all.sparse_values && all.sparse_count) clear_past_the_count(all);
}

BagGradients BagBackwardTester::all_gradients(const Tensor& out) const {
  BagGradients all = others_;
  all.*chosen_ = out;
  return all;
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

void BagBackwardTester::infer_all(Shapes& shapes) const {
  Call call = Call::of_shapes();
  auto [weight, indices, offsets, options] = views_of(arguments_.forward, call);
  options.max_indices = call.input("max_indices", arguments_.max_indices);
  sylvite_embedding_bag_backward_shape(call.input("grad_out", arguments_.grad_out), weight, indices,
                                       offsets, &shapes, call.options(options));
}

Dtype BagBackwardTester::dtype_of(Member gradient) const {
  if (gradient == &BagGradients::sparse_rows || gradient == &BagGradients::sparse_count) return i64;
  const EmbeddingBagArguments& forward = arguments_.forward;
  const bool of_weights = gradient == &BagGradients::per_sample_weights;
  return (of_weights ? forward.per_sample_weights.value_or(forward.weight) : forward.weight)
      .dtype();
}

}  // namespace sylvite_test
