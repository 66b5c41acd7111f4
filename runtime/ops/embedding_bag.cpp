// embedding_bag's entry points and checks.
#include "runtime/ops/embedding_bag.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/error.h"
#include "runtime/overlap.h"
#include "runtime/sized_struct.h"

namespace sylvite::runtime {

namespace {

using Options = sylvite_embedding_bag_options;

struct OutputSizes {
  Sizes out;
  Sizes per_entry;
  Sizes per_bag;
};

void check_rank(const Shape& shape, int rank) {
  if (shape.rank() != rank) {
    invalid(shape.name, " has shape ", shape.sizes, ", but it must be ", rank, "-D");
  }
}

std::int64_t count_bags(const Shape& indices, const Shape* offsets, const Options& options) {
  if (indices.rank() == 2) {
    if (offsets != nullptr) invalid("offsets is given, but 2-D indices take none");
    return indices.sizes[0];
  }
  if (indices.rank() != 1) {
    invalid("indices has shape ", indices.sizes, ", but it must be 1-D or 2-D");
  }
  if (offsets == nullptr) invalid("offsets is null, but 1-D indices need them");
  check_index(offsets->name, offsets->type);
  check_rank(*offsets, 1);

  const std::int64_t count = offsets->sizes[0];
  if (options.include_last_offset == 0) return count;
  if (count == 0) invalid("offsets is empty, but include_last_offset needs at least one");
  return is_number(count) ? count - 1 : kUnknownSize;
}

// Returns the number of rows in the whole table.
std::int64_t check_window(const Options& options, std::int64_t rows) {
  const std::int64_t total = options.total_rows;
  const std::int64_t first = options.first_row;
  if (total == 0 && first == 0) return rows;
  if (total > kMaxExtent) unsupported("total_rows is ", total, ", but the limit is ", kMaxExtent);
  if (total < 0 || first < 0 || first > total - std::max<std::int64_t>(rows, 0)) {
    invalid("first_row is ", first, " and weight has ", rows, " rows, but total_rows is ", total);
  }
  return total;
}

void check_options(const Options& options, std::int64_t rows) {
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

OutputSizes infer(const Shape& weight, const Shape& indices, const Shape* offsets,
                  const Options& options) {
  check_float(weight.name, weight.type);
  check_rank(weight, 2);
  check_index(indices.name, indices.type);
  check_options(options, check_window(options, weight.sizes[0]));
  if (const auto weights = read_optional<Shape>("per_sample_weights", options.per_sample_weights)) {
    check_same_or_f32(weights->name, weights->type, weight.name, weight.type);
    check_sizes(*weights, indices.sizes);
  }

  const std::int64_t bags = count_bags(indices, offsets, options);
  OutputSizes sizes{.out = {bags, weight.sizes[1]}, .per_entry = indices.sizes, .per_bag = {bags}};
  check_optional_output("offset2bag", options.offset2bag, sizes.per_entry);
  check_optional_output("bag_size", options.bag_size, sizes.per_bag);
  check_optional_output("max_indices", options.max_indices, sizes.out);
  return sizes;
}

void check(const Call& call, const BagProblem& p, const Options& options) {
  const OutputSizes sizes = infer(p.weight, p.indices, p.offsets ? &*p.offsets : nullptr, options);
  check_same_or_wide(p.out.name, p.out.type, p.weight.name, p.weight.type);
  check_sizes(p.out, sizes.out);
  if (std::abs(p.weight.strides[0]) > kMaxExtent) {
    unsupported("weight has a row stride of ", p.weight.strides[0], ", but the limit is ",
                kMaxExtent);
  }
  call.check_devices({p.weight, p.indices, p.offsets, p.per_sample_weights, p.out, p.offset2bag,
                      p.bag_size, p.max_indices});
  check_disjoint({p.out, p.offset2bag, p.bag_size, p.max_indices},
                 {p.weight, p.indices, p.offsets, p.per_sample_weights});
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_embedding_bag(sylvite_context* context, const sylvite_tensor* weight,
                                     const sylvite_tensor* indices, const sylvite_tensor* offsets,
                                     const sylvite_tensor* out,
                                     const sylvite_embedding_bag_options* options) {
  return guarded("embedding_bag", [&] {
    Call call(context);
    const Options given = read_options(options);
    BagProblem problem{
        .weight = Tensor("weight", weight),
        .indices = Tensor("indices", indices),
        .offsets = read_optional<Tensor>("offsets", offsets),
        .per_sample_weights = read_optional<Tensor>("per_sample_weights", given.per_sample_weights),
        .out = Tensor("out", out),
        .offset2bag = read_optional<Tensor>("offset2bag", given.offset2bag),
        .bag_size = read_optional<Tensor>("bag_size", given.bag_size),
        .max_indices = read_optional<Tensor>("max_indices", given.max_indices),
        .mode = static_cast<BagMode>(given.mode),
        .padding_row = std::nullopt,
        .total_rows = given.total_rows,
        .first_row = given.first_row};
    check(call, problem, given);
    if (given.total_rows == 0) problem.total_rows = problem.rows();
    if (given.has_padding_idx != 0) {
      problem.padding_row = given.padding_idx + (given.padding_idx < 0 ? problem.total_rows : 0);
    }
    (call.on_cuda() ? embedding_bag_cuda : embedding_bag_cpu)(call, problem);
  });
}

sylvite_status sylvite_embedding_bag_shape(const sylvite_tensor* weight,
                                           const sylvite_tensor* indices,
                                           const sylvite_tensor* offsets,
                                           sylvite_embedding_bag_shapes* shapes,
                                           const sylvite_embedding_bag_options* options) {
  return guarded("embedding_bag", [&] {
    const Options given = read_options(options);
    const Shape table("weight", weight);
    const Shape entries("indices", indices);
    const std::optional<Shape> starts = read_optional<Shape>("offsets", offsets);
    const OutputSizes sizes = infer(table, entries, starts ? &*starts : nullptr, given);
    write_results("shapes", shapes,
                  sylvite_embedding_bag_shapes{.out = to_api(table.type, sizes.out),
                                               .offset2bag = to_api(i64, sizes.per_entry),
                                               .bag_size = to_api(i64, sizes.per_bag),
                                               .max_indices = to_api(i64, sizes.out)});
  });
}
