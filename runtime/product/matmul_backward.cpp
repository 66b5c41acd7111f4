// matmul's gradients. Each is the product of grad_out and the other operand, summed over every
// dimension of the result that its own operand does not have.
#include <optional>

#include "runtime/core/error.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/product/matmul.h"

namespace sylvite::runtime {

namespace {

Product check(const Shape& grad_out, const Shape& a, const Shape& b,
              const sylvite_matmul_options& options) {
  check_float(a.name, a.type);
  Product product = infer_product(a, b, options);
  if (grad_out.type != a.type) invalid("grad_out is ", grad_out.type, ", but a is ", a.type);
  check_sizes(grad_out, product.sizes);
  return product;
}

void check_gradient(const std::optional<Tensor>& gradient, const Tensor& operand) {
  if (!gradient) return;
  check_same_or_wide(gradient->name, gradient->type, operand.name, operand.type);
  check_sizes(*gradient, operand.sizes);
}

// `own` and `others` pick the dimensions of the gradient's operand, and of the other one.
MatmulPlan plan_gradient(const Product& product, const Tensor& grad_out, const Tensor& gradient,
                         int Source::* own, const Tensor& other, int Source::* others) {
  const int depth = product.depth.*own;
  Loops<3> loops = {
      {gradient.sizes[depth], {0, other.strides[product.depth.*others], gradient.strides[depth]}}};
  Loops<3> sums;
  for (int d = 0; d < grad_out.rank(); ++d) {
    const Source source = product.sources[d];
    const bool kept = source.*own != kAbsent && gradient.sizes[source.*own] == grad_out.sizes[d];
    (kept ? loops : sums)
        .push_back({grad_out.sizes[d],
                    {grad_out.strides[d], stride_along(other, source.*others),
                     stride_along(gradient, source.*own)}});
  }
  return plan_matmul({grad_out.elements(), other.elements(), gradient.elements()}, loops, sums);
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_matmul_backward(sylvite_context* context, const sylvite_tensor* grad_out,
                                       const sylvite_tensor* a, const sylvite_tensor* b,
                                       const sylvite_tensor* grad_a, const sylvite_tensor* grad_b,
                                       const sylvite_matmul_options* options) {
  return run_operator("matmul_backward", context, [&](Call& call) {
    const sylvite_matmul_options given = read_options(options);
    const Tensor incoming("grad_out", grad_out);
    const Tensor left("a", a);
    const Tensor right("b", b);
    const Product product = check(incoming, left, right, given);
    const auto of_left = read_optional<Tensor>("grad_a", grad_a);
    const auto of_right = read_optional<Tensor>("grad_b", grad_b);
    check_gradient(of_left, left);
    check_gradient(of_right, right);
    call.check_devices({incoming, left, right, of_left, of_right});
    check_disjoint({of_left, of_right}, {incoming, left, right});

    const auto run = [&](const MatmulPlan& plan) {
      if (call.on_cuda() && !plan.sums.empty()) {
        return sum_terms_on_cuda(call, plan, given.allow_tf32 != 0);
      }
      multiply(call, plan, given.allow_tf32 != 0);
    };
    if (of_left && !of_left->empty()) {
      run(plan_gradient(product, incoming, *of_left, &Source::a, right, &Source::b));
    }
    if (of_right && !of_right->empty()) {
      run(plan_gradient(product, incoming, *of_right, &Source::b, left, &Source::a));
    }
  });
}

sylvite_status sylvite_matmul_backward_shape(const sylvite_tensor* grad_out,
                                             const sylvite_tensor* a, const sylvite_tensor* b,
                                             sylvite_shape* grad_a, sylvite_shape* grad_b,
                                             const sylvite_matmul_options* options) {
  return guarded("matmul_backward", [&] {
    const sylvite_matmul_options given = read_options(options);
    const Shape incoming("grad_out", grad_out);
    const Shape left("a", a);
    const Shape right("b", b);
    check(incoming, left, right, given);
    if (grad_a != nullptr) *grad_a = to_api(left.type, left.sizes);
    if (grad_b != nullptr) *grad_b = to_api(right.type, right.sizes);
  });
}
