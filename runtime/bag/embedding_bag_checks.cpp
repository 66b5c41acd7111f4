#include "runtime/bag/embedding_bag_checks.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/core/error.h"

namespace sylvite::runtime {

namespace {

std::int64_t count_bags(const Shape& indices, const Shape* offsets, const BagOptions& options) {
  if (indices.rank() == 2) {
    if (offsets != nullptr) invalid("offsets is given, but 2-D indices take none");
    return indices.sizes[0];
  }
  if (offsets == nullptr) invalid("offsets is null, but 1-D indices need them");
  check_index(offsets->name, offsets->type);
  check_rank(*offsets, 1);

  const std::int64_t count = offsets->sizes[0];
  if (options.include_last_offset == 0) return count;
  if (count == 0) invalid("offsets is empty, but include_last_offset needs at least one");
  return is_number(count) ? count - 1 : kUnknownSize;
}

void check_options(const BagOptions& options, std::int64_t rows) {
  if (options.mode < SYLVITE_BAG_SUM || options.mode > SYLVITE_BAG_MAX) {
    invalid("mode is ", options.mode, ", but it must be sum (0), mean (1) or max (2)");
  }
  if (options.has_padding_idx != 0 && is_number(rows) &&
      (options.padding_idx < -rows || options.padding_idx >= rows)) {
    invalid("padding_idx is ", options.padding_idx, ", but ",
            options.total_rows != 0 ? "the whole table" : "weight", " has ", rows, " rows");
  }
  if (options.per_sample_weights != nullptr && options.mode == SYLVITE_BAG_MAX) {
    invalid("per_sample_weights is given, but mode max takes none");
  }
  if (options.scale_grad_by_freq != 0 && options.mode == SYLVITE_BAG_MAX) {
    invalid("scale_grad_by_freq is set, but mode max cannot scale its gradient");
  }
  if (options.max_indices != nullptr && options.mode != SYLVITE_BAG_MAX) {
    invalid("max_indices is given, but only mode max has them");
  }
}

void check_optional_output(const char* name, const sylvite_tensor* tensor, const Sizes& sizes) {
  if (tensor == nullptr) return;
  const Shape shape(name, tensor);
  if (shape.type != i64) invalid(name, " is ", shape.type, ", but it must be int64");
  check_sizes(shape, sizes);
}

BagShapes infer(const Shape& weight, const Shape& indices, const Shape* offsets,
                const BagOptions& options) {
  const TableFormat format = read_format("table_format", options.table_format);
  const Shape table = unpacked_shape(weight, format);
  check_indices(indices);
  const std::int64_t total_rows =
      check_window(options.total_rows, options.first_row, table.sizes[0]);
  check_options(options, total_rows);
  if (const auto weights = read_optional<Shape>("per_sample_weights", options.per_sample_weights)) {
    check_same_or_f32(weights->name, weights->type, table.name, table.type);
    check_sizes(*weights, indices.sizes);
  }

  const std::int64_t bags = count_bags(indices, offsets, options);
  const Sizes out = {bags, table.sizes[1]};
  check_optional_output("offset2bag", options.offset2bag, indices.sizes);
  check_optional_output("bag_size", options.bag_size, {bags});
  check_optional_output("max_indices", options.max_indices, out);
  return {format, table.name, table.type, out, total_rows};
}

}  // namespace

void check_indices(const Shape& indices) {
  check_index(indices.name, indices.type);
  if (indices.rank() != 1 && indices.rank() != 2) {
    invalid("indices has shape ", indices.sizes, ", but it must be 1-D or 2-D");
  }
}

void check_few_enough_to_sort(const Shape& indices) {
  if (!std::ranges::all_of(indices.sizes, is_number)) return;
  const std::int64_t count = indices.sizes[0] * (indices.rank() == 2 ? indices.sizes[1] : 1);
  if (count > kMaxEntries) {
    unsupported("there are ", count, " indices, but the limit is ", kMaxEntries);
  }
}

std::int64_t check_window(std::int64_t total_rows, std::int64_t first_row, std::int64_t rows) {
  if (total_rows == 0 && first_row == 0) return rows;
  if (total_rows > kMaxExtent)
    unsupported("total_rows is ", total_rows, ", but the limit is ", kMaxExtent);
  if (total_rows < 0 || first_row < 0 || first_row > total_rows - std::max<std::int64_t>(rows, 0)) {
    invalid("first_row is ", first_row, " and weight has ", rows, " rows, but total_rows is ",
            total_rows);
  }
  return total_rows;
}

void check_row_stride(const Tensor& weight) {
  if (std::abs(weight.strides[0]) > kMaxExtent) {
    unsupported("weight has a row stride of ", weight.strides[0], ", but the limit is ",
                kMaxExtent);
  }
}

BagShapes infer_bags(const sylvite_bag_lookup& lookup, const BagOptions& options) {
  const Shape weight("weight", lookup.weight);
  const Shape indices("indices", lookup.indices);
  const std::optional<Shape> offsets = read_optional<Shape>("offsets", lookup.offsets);
  return infer(weight, indices, offsets ? &*offsets : nullptr, options);
}

BagShapes finish_checks(BagEntries& entries, const Shape& weight, const BagOptions& options) {
  const BagShapes shapes =
      infer(weight, entries.indices, entries.offsets ? &*entries.offsets : nullptr, options);
  entries.bags = shapes.out[0];
  entries.rows = weight.sizes[0];
  entries.total_rows = shapes.total_rows;
  entries.first_row = options.first_row;
  if (options.has_padding_idx != 0) {
    entries.padding_row = options.padding_idx + (options.padding_idx < 0 ? shapes.total_rows : 0);
  }
  return shapes;
}

BagProblem read_bag_problem(const Call& call, const sylvite_bag_lookup& lookup,
                            const BagOptions& options, const Tensor& out) {
  BagProblem p{
      {Tensor("indices", lookup.indices), read_optional<Tensor>("offsets", lookup.offsets)},
      Tensor("weight", lookup.weight),
      out,
      static_cast<BagMode>(options.mode),
      read_optional<Tensor>("per_sample_weights", options.per_sample_weights),
      read_optional<Tensor>("offset2bag", options.offset2bag),
      read_optional<Tensor>("bag_size", options.bag_size),
      read_optional<Tensor>("max_indices", options.max_indices)};
  const BagShapes shapes = finish_checks(p, p.weight, options);
  p.format = shapes.format;
  check_same_or_wide(out.name, out.type, shapes.table_name, shapes.type);
  check_sizes(out, shapes.out);
  check_row_stride(p.weight);
  call.check_devices({p.weight, p.indices, p.offsets, p.per_sample_weights, p.out, p.offset2bag,
                      p.bag_size, p.max_indices});
  return p;
}

}  // namespace sylvite::runtime
