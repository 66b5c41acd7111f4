// matmul's entry points and checks.
#include "runtime/product/matmul.h"

#include <algorithm>

#include "runtime/core/error.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/dispatch/tuning.h"

namespace sylvite::runtime {

namespace {

// Which of an operand's dimensions plays which part.
struct Roles {
  int depth;  // Summed over.
  int kept;   // m or n. Absent from a vector.
  int batch_rank;

  Roles(const Shape& operand, bool depth_is_last) {
    const int rank = operand.rank();
    if (rank == 0) invalid(operand.name, " is 0-D, but it must have at least one dimension");
    depth = rank == 1 || depth_is_last ? rank - 1 : rank - 2;
    kept = rank == 1 ? kAbsent : (depth_is_last ? rank - 2 : rank - 1);
    batch_rank = std::max(rank - 2, 0);
  }
};

}  // namespace

Product infer_product(const Shape& a, const Shape& b, const sylvite_matmul_options& options) {
  for (const Shape* const operand : {&a, &b}) {
    if (!is_float(operand->type) && operand->type != i8) {
      unsupported(operand->name, " is ", operand->type,
                  ", but it must be f16, bf16, f32, f64 or int8");
    }
  }
  if (a.type != b.type) invalid("a is ", a.type, ", but b is ", b.type);
  const Roles in_a(a, options.transpose_a == 0);
  const Roles in_b(b, options.transpose_b != 0);
  const auto mismatch = [&](const auto&... cause) {
    invalid("a has shape ", a.sizes, options.transpose_a != 0 ? " before transpose_a" : "",
            " and b has shape ", b.sizes, options.transpose_b != 0 ? " before transpose_b" : "",
            ", but ", cause...);
  };
  if (!unify(a.sizes[in_a.depth], b.sizes[in_b.depth])) {
    mismatch("the sizes to sum over, ", a.sizes[in_a.depth], " and ", b.sizes[in_b.depth],
             ", differ");
  }

  Product product{{in_a.depth, in_b.depth}, {}, {}};
  for (int back = std::max(in_a.batch_rank, in_b.batch_rank); back > 0; --back) {
    product.sources.push_back(
        {std::max(in_a.batch_rank - back, kAbsent), std::max(in_b.batch_rank - back, kAbsent)});
  }
  if (in_a.kept != kAbsent) product.sources.push_back({in_a.kept, kAbsent});
  if (in_b.kept != kAbsent) product.sources.push_back({kAbsent, in_b.kept});

  for (const Source& source : product.sources) {
    const std::int64_t from_a = source.a == kAbsent ? 1 : a.sizes[source.a];
    const std::int64_t from_b = source.b == kAbsent ? 1 : b.sizes[source.b];
    const auto size = broadcast(from_a, from_b);
    if (!size) mismatch("the batch sizes ", from_a, " and ", from_b, " do not broadcast");
    product.sizes.push_back(size.value_or(0));
  }
  return product;
}

void multiply(Call& call, const MatmulPlan& plan, bool allow_tf32) {
  if (!matmul_blas(call, plan, allow_tf32)) (call.on_cuda() ? matmul_cuda : matmul_cpu)(call, plan);
}

namespace {

MatmulPlan plan(const Tensor& a, const Tensor& b, const Tensor& out, const Product& product) {
  Loops<3> loops;
  for (int d = 0; d < out.rank(); ++d) {
    const Source source = product.sources[d];
    loops.push_back(
        {out.sizes[d], {stride_along(a, source.a), stride_along(b, source.b), out.strides[d]}});
  }
  const Loop<3> k{a.sizes[product.depth.a],
                  {a.strides[product.depth.a], b.strides[product.depth.b], 0}};
  return plan_matmul({a.elements(), b.elements(), out.elements()}, loops, {k});
}

// A transposed view of b is the same call as transpose_b. No run tunes transpose_a.
void describe(CallKey& key, const Tensor& a, const Tensor& b, const sylvite_matmul_options& given) {
  Sizes stored = b.sizes;
  const int last = b.rank() - 1;
  const bool is_view = last > 0 && b.strides[last - 1] == 1 && b.strides[last] > 1;
  if (is_view) std::swap(stored[last - 1], stored[last]);
  if (given.transpose_a != 0) key.add_shape({});
  key.add_shape(a.sizes);
  key.add_shape(stored);
  key.add_flag((given.transpose_b != 0) != is_view);
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_matmul(sylvite_context* context, const sylvite_tensor* a,
                              const sylvite_tensor* b, const sylvite_tensor* out,
                              const sylvite_matmul_options* options) {
  return run_operator("matmul", context, [&](Call& call) {
    const sylvite_matmul_options given = read_options(options);
    const Tensor left("a", a);
    const Tensor right("b", b);
    const Product product = infer_product(left, right, given);
    const Tensor result("out", out);
    if (left.type == i8 && result.type != i32) {
      invalid("out is ", result.type, ", but a is int8, so it must be int32");
    }
    check_same_or_wide(result.name, result.type, left.name, left.type);
    check_sizes(result, product.sizes);
    check_disjoint({result}, {left, right});
    call.check_devices({left, right, result});
    if (result.empty()) return;
    with_tuned_kernel(
        TunedOperator::matmul, call.worker().target, left.type,
        [&](CallKey& key) { describe(key, left, right, given); },
        [&](const TunedKernel* tuned) {
          MatmulPlan p = plan(left, right, result, product);
          // A CUDA kernel rounds its own result, so it is for one type of output.
          if (tuned != nullptr && (!call.on_cuda() || tuned->output == result.type))
            p.tuned = tuned;
          multiply(call, p, given.allow_tf32 != 0);
        });
  });
}

sylvite_status sylvite_matmul_shape(const sylvite_tensor* a, const sylvite_tensor* b,
                                    sylvite_shape* out, const sylvite_matmul_options* options) {
  return guarded("matmul", [&] {
    const sylvite_matmul_options given = read_options(options);
    const Shape left("a", a);
    const Product product = infer_product(left, Shape("b", b), given);
    required("out", out) = to_api(left.type == i8 ? i32 : left.type, product.sizes);
  });
}
