// The entry points and checks of embedding_bag's backward pass.
#include <algorithm>

#include "runtime/bag/embedding_bag_checks.h"
#include "runtime/bag/gradient/embedding_bag_gradients.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"

namespace sylvite::runtime {

namespace {

// The forward pass's other outputs mean nothing here.
BagOptions read_backward_options(const BagOptions* given) {
  BagOptions options = read_options(given);
  options.offset2bag = options.bag_size = nullptr;
  if (read_format("table_format", options.table_format).is_quantised()) {
    unsupported("table_format is ", options.table_format,
                ", but a quantised table has no gradient");
  }
  return options;
}

void check_inputs(const Shape& grad_out, const Shape& indices, const BagShapes& forward,
                  const BagOptions& options) {
  check_few_enough_to_sort(indices);
  check_same_or_wide(grad_out.name, grad_out.type, "weight", forward.type);
  check_sizes(grad_out, forward.out);
  if (options.mode == SYLVITE_BAG_MAX && options.max_indices == nullptr) {
    invalid("max_indices is null, but mode max needs those that the forward pass wrote");
  }
}

std::int64_t sparse_room(const Shape& indices, std::int64_t rows) {
  if (rows == 0 || std::ranges::count(indices.sizes, 0) > 0) return 0;
  if (indices.sizes == Sizes{rows}) return rows;
  if (!is_number(rows) || !std::ranges::all_of(indices.sizes, is_number)) return kUnknownSize;
  return std::min(rows, indices.sizes[0] * (indices.rank() == 2 ? indices.sizes[1] : 1));
}

void check_gradients(const BagGradients& p, const Shape& weight) {
  if (p.sparse_rows.has_value() != p.sparse_values.has_value() ||
      p.sparse_rows.has_value() != p.sparse_count.has_value()) {
    invalid(
        "only some of sparse_rows, sparse_values and sparse_count are given, but they go together");
  }
  const auto check_values = [&](const std::optional<Tensor>& gradient, const Sizes& sizes) {
    if (!gradient) return;
    check_same_or_wide(gradient->name, gradient->type, weight.name, weight.type);
    check_sizes(*gradient, sizes);
  };
  const auto check_integers = [](const std::optional<Tensor>& tensor, const Sizes& sizes) {
    if (!tensor) return;
    if (tensor->type != i64) invalid(tensor->name, " is ", tensor->type, ", but it must be int64");
    check_sizes(*tensor, sizes);
  };
  const std::int64_t room = sparse_room(p.indices, p.rows);
  check_values(p.dense, weight.sizes);
  check_integers(p.sparse_rows, {room});
  check_values(p.sparse_values, {room, weight.sizes[1]});
  check_integers(p.sparse_count, {});
  if (!p.of_weights) return;
  if (p.mode == BagMode::max) invalid(p.of_weights->name, " is given, but mode max has no weights");
  check_same_or_f32(p.of_weights->name, p.of_weights->type, weight.name, weight.type);
  check_sizes(*p.of_weights, p.indices.sizes);
}

}  // namespace

BagGradients read_gradients(const Call& call, const Tensor& grad_out,
                            const sylvite_bag_lookup& lookup,
                            const sylvite_embedding_bag_gradients* gradients) {
  const auto [weight, indices, offsets, options] = lookup;
  const BagOptions given = read_backward_options(options);
  const auto wanted = read_options(&required("gradients", gradients), "gradients");
  const Shape table("weight", weight);
  for (const std::int64_t size : table.sizes) {
    if (!is_number(size)) invalid("weight has shape ", table.sizes, ", with a negative size");
  }
  BagGradients p{
      {Tensor("indices", indices), read_optional<Tensor>("offsets", offsets)},
      grad_out,
      static_cast<BagMode>(given.mode),
      given.scale_grad_by_freq != 0,
      read_optional<Tensor>("weight", wanted.per_sample_weights != nullptr ? weight : nullptr),
      read_optional<Tensor>("per_sample_weights", given.per_sample_weights),
      read_optional<Tensor>("max_indices", given.max_indices),
      read_optional<Tensor>("gradients->weight", wanted.weight),
      read_optional<Tensor>("gradients->sparse_rows", wanted.sparse_rows),
      read_optional<Tensor>("gradients->sparse_values", wanted.sparse_values),
      read_optional<Tensor>("gradients->sparse_count", wanted.sparse_count),
      read_optional<Tensor>("gradients->per_sample_weights", wanted.per_sample_weights)};
  check_inputs(p.grad_out, p.indices, finish_checks(p, table, given), given);
  check_gradients(p, table);
  if (p.weight) check_row_stride(*p.weight);
  call.check_devices({p.grad_out, p.weight, p.indices, p.offsets, p.per_sample_weights,
                      p.max_indices, p.dense, p.sparse_rows, p.sparse_values, p.sparse_count,
                      p.of_weights});
  check_disjoint({p.dense, p.sparse_rows, p.sparse_values, p.sparse_count, p.of_weights},
                 {p.grad_out, p.weight, p.indices, p.offsets, p.per_sample_weights, p.max_indices});
  return p;
}

void infer_gradients(const Shape& incoming, const sylvite_bag_lookup& lookup,
                     sylvite_embedding_bag_gradient_shapes* shapes) {
  const BagOptions given = read_backward_options(lookup.options);
  const BagShapes forward = infer_bags(lookup, given);
  const Shape entries("indices", lookup.indices);
  check_inputs(incoming, entries, forward, given);

  const std::int64_t rows = Shape("weight", lookup.weight).sizes[0];
  const std::int64_t width = check_sizes(incoming, forward.out)[1];
  const std::int64_t room = sparse_room(entries, rows);
  const auto weights = read_optional<Shape>("per_sample_weights", given.per_sample_weights);
  write_results(
      "shapes", shapes,
      sylvite_embedding_bag_gradient_shapes{
          .weight = to_api(forward.type, {rows, width}),
          .sparse_rows = to_api(i64, {room}),
          .sparse_values = to_api(forward.type, {room, width}),
          .sparse_count = to_api(i64, {}),
          .per_sample_weights = to_api(weights ? weights->type : forward.type, entries.sizes)});
}

}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_embedding_bag_backward(sylvite_context* context,
                                              const sylvite_tensor* grad_out,
                                              const sylvite_tensor* weight,
                                              const sylvite_tensor* indices,
                                              const sylvite_tensor* offsets,
                                              const sylvite_embedding_bag_gradients* gradients,
                                              const sylvite_embedding_bag_options* options) {
  return run_operator("embedding_bag_backward", context, [&](Call& call) {
    const BagGradients p = read_gradients(call, Tensor("grad_out", grad_out),
                                          {weight, indices, offsets, options}, gradients);
    call.report_kernel(compute_gradients(call.worker(), p));
  });
}

sylvite_status sylvite_embedding_bag_backward_shape(const sylvite_tensor* grad_out,
                                                    const sylvite_tensor* weight,
                                                    const sylvite_tensor* indices,
                                                    const sylvite_tensor* offsets,
                                                    sylvite_embedding_bag_gradient_shapes* shapes,
                                                    const sylvite_embedding_bag_options* options) {
  return guarded("embedding_bag_backward", [&] {
    infer_gradients(Shape("grad_out", grad_out), {weight, indices, offsets, options}, shapes);
  });
}
