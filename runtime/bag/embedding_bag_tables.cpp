// The entry points and checks for many tables in one call, forward and backward.
#include <span>
#include <vector>

#include "runtime/bag/embedding_bag_checks.h"
#include "runtime/bag/gradient/embedding_bag_gradients.h"
#include "runtime/bag/lookup_overlaps.h"
#include "runtime/core/index_faults.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"

namespace sylvite::runtime {

namespace {

using Lookups = std::span<const sylvite_bag_lookup>;

Lookups read_lookups(const sylvite_bag_lookup* lookups, std::int64_t count) {
  if (count < 1) invalid("count is ", count, ", but there must be at least one lookup");
  if (count > kMaxExtent) unsupported("count is ", count, ", but the limit is ", kMaxExtent);
  return {&required("lookups", lookups), static_cast<std::size_t>(count)};
}

// Calls visit(width) for each lookup.
template <class Visit>
Shape infer_output(Lookups lookups, Visit visit) {
  Shape out("out", {}, {kUnknownSize, 0});
  for (std::int64_t i = 0; i < std::ssize(lookups); ++i) {
    in_lookup(i, [&] {
      const BagShapes own = infer_bags(lookups[i], read_options(lookups[i].options));
      visit(own.out[1]);
      if (i == 0) {
        out = {out.name, own.type, own.out};
        return;
      }
      if (accumulator_for(own.type) != accumulator_for(out.type)) {
        invalid(own.table_name, " is ", own.type, ", but the tables before it give ", out.type);
      }
      if (own.type != out.type) out.type = f32;
      const auto bags = unify(own.out[0], out.sizes[0]);
      if (!bags)
        invalid("there are ", own.out[0], " bags, but the lookups before it have ", out.sizes[0]);
      const bool are_numbers = is_number(own.out[1]) && is_number(out.sizes[1]);
      out.sizes = {bags.value_or(0), are_numbers ? out.sizes[1] + own.out[1] : kUnknownSize};
      if (out.sizes[1] > kMaxExtent) {
        unsupported("the widths so far add up to ", out.sizes[1], ", but the limit is ",
                    kMaxExtent);
      }
    });
  }
  return out;
}

// Symbolic sizes are for shape functions alone. Making the Tensor throws the usual error for one.
void check_widths_are_numbers(const std::vector<std::int64_t>& widths, Lookups lookups) {
  for (std::int64_t i = 0; i < std::ssize(widths); ++i) {
    if (!is_number(widths[i])) in_lookup(i, [&] { return Tensor("weight", lookups[i].weight); });
  }
}

// A lookup's own columns of the result, or of its gradient.
Tensor columns_of(const Tensor& whole, std::int64_t first, std::int64_t width) {
  Tensor own(whole.name, whole.elements() + first * whole.strides[1], {whole.sizes[0], width},
             whole.strides);
  own.device = whole.device;
  return own;
}

// Returns each lookup's width.
std::vector<std::int64_t> check_like_output(const Shape& whole, Lookups lookups) {
  std::vector<std::int64_t> widths;
  check_sizes(whole,
              infer_output(lookups, [&](std::int64_t width) { widths.push_back(width); }).sizes);
  return widths;
}

void check_overlaps(std::span<const BagProblem> problems, const Tensor& out) {
  bool has_more_outputs = false;
  for (const BagProblem& p : problems) {
    in_lookup(p.number, [&] {
      check_disjoint({out, p.offset2bag, p.bag_size, p.max_indices},
                     {p.weight, p.indices, p.offsets, p.per_sample_weights});
    });
    has_more_outputs |= p.offset2bag || p.bag_size || p.max_indices;
  }
  if (!has_more_outputs) return;
  LookupOverlaps between;
  for (const BagProblem& p : problems) {
    between.add(p.number, {p.offset2bag, p.bag_size, p.max_indices},
                {p.weight, p.indices, p.offsets, p.per_sample_weights});
  }
  between.check();
}

void check_overlaps(std::span<const BagGradients> problems) {
  LookupOverlaps between;
  for (const BagGradients& p : problems) {
    between.add(p.number, {p.dense, p.sparse_rows, p.sparse_values, p.sparse_count, p.of_weights},
                {p.grad_out, p.weight, p.indices, p.offsets, p.per_sample_weights, p.max_indices});
  }
  between.check();
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_embedding_bag_tables(sylvite_context* context,
                                            const sylvite_bag_lookup* lookups, int64_t count,
                                            const sylvite_tensor* out,
                                            const sylvite_embedding_bag_tables_options* options) {
  return run_operator("embedding_bag_tables", context, [&](Call& call) {
    read_options(options);
    const Lookups given = read_lookups(lookups, count);
    std::vector<std::int64_t> widths;
    const Shape expected =
        infer_output(given, [&](std::int64_t width) { widths.push_back(width); });
    check_widths_are_numbers(widths, given);
    const Tensor whole("out", out);
    check_sizes(whole, expected.sizes);

    std::vector<BagProblem> problems;
    problems.reserve(given.size());
    for (std::int64_t i = 0, column = 0; i < count; column += widths[i++]) {
      const Tensor own = columns_of(whole, column, widths[i]);
      in_lookup(i, [&] {
        problems.push_back(read_bag_problem(call, given[i], read_options(given[i].options), own));
      });
      BagProblem& p = problems.back();
      p.number = i;
      p.first_column = column;
      p.column_stride = whole.strides[1];
    }
    check_overlaps(problems, whole);
    call.report_kernel(
        (call.on_cuda() ? embedding_bag_cuda : embedding_bag_cpu)(call.worker(), problems));
  });
}

sylvite_status sylvite_embedding_bag_tables_shape(
    const sylvite_bag_lookup* lookups, int64_t count, sylvite_shape* out,
    const sylvite_embedding_bag_tables_options* options) {
  return guarded("embedding_bag_tables", [&] {
    read_options(options);
    const Shape inferred = infer_output(read_lookups(lookups, count), [](std::int64_t) {});
    required("out", out) = to_api(inferred.type, inferred.sizes);
  });
}

sylvite_status sylvite_embedding_bag_tables_backward(
    sylvite_context* context, const sylvite_tensor* grad_out, const sylvite_bag_lookup* lookups,
    int64_t count, const sylvite_embedding_bag_gradients* const* gradients,
    const sylvite_embedding_bag_tables_options* options) {
  return run_operator("embedding_bag_tables_backward", context, [&](Call& call) {
    read_options(options);
    const Lookups given = read_lookups(lookups, count);
    const std::span wanted(&required("gradients", gradients), given.size());
    const Tensor whole("grad_out", grad_out);
    const std::vector<std::int64_t> widths = check_like_output(whole, given);
    check_widths_are_numbers(widths, given);

    std::vector<BagGradients> problems;
    problems.reserve(given.size());
    for (std::int64_t i = 0, column = 0; i < count; column += widths[i++]) {
      in_lookup(i, [&] {
        const Tensor own = columns_of(whole, column, widths[i]);
        problems.emplace_back(read_gradients(call, own, given[i], wanted[i])).number = i;
      });
    }
    check_overlaps(problems);
    call.report_kernel(compute_gradients(call.worker(), problems));
  });
}

sylvite_status sylvite_embedding_bag_tables_backward_shape(
    const sylvite_tensor* grad_out, const sylvite_bag_lookup* lookups, int64_t count,
    sylvite_embedding_bag_gradient_shapes* const* shapes,
    const sylvite_embedding_bag_tables_options* options) {
  return guarded("embedding_bag_tables_backward", [&] {
    read_options(options);
    const Lookups given = read_lookups(lookups, count);
    const std::span places(&required("shapes", shapes), given.size());
    const Shape whole("grad_out", grad_out);
    const std::vector<std::int64_t> widths = check_like_output(whole, given);
    for (std::int64_t i = 0; i < count; ++i) {
      const Shape own(whole.name, whole.type, {whole.sizes[0], widths[i]});
      in_lookup(i, [&] { infer_gradients(own, given[i], places[i]); });
    }
  });
}
