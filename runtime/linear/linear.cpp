// linear's entry points and checks.
#include "runtime/linear/linear.h"

#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/product/matmul.h"

namespace sylvite::runtime {

namespace {

bool is_packed(const Shape& weight) { return weight.type == u8 && weight.rank() == 1; }

// `T` is Shape or Tensor.
template <class T>
struct Arguments {
  Arguments(const sylvite_tensor* given_input, const sylvite_tensor* given_weight,
            const sylvite_linear_options* given_options)
      : options(read_options(given_options)),
        input("input", given_input),
        weight("weight", given_weight),
        bias(read_optional<T>("bias", options.bias)),
        residual(read_optional<T>("residual", options.residual)) {
    if (options.activation < SYLVITE_ACTIVATION_NONE ||
        options.activation > SYLVITE_ACTIVATION_SIGMOID) {
      invalid("activation is ", options.activation, ", but it must be one of SYLVITE_ACTIVATION_*");
    }
    check_float(input.name, input.type);
    if (input.rank() == 0) invalid("input is 0-D, but it must have at least one dimension");
  }

  // The output's sizes, given the (N, K) matrix that the weight is or holds.
  [[nodiscard]] Sizes infer(const Shape& matrix) const {
    check_type_of(matrix, input);
    check_rank(matrix, 2);
    Sizes sizes = input.sizes;
    if (!unify(sizes.back(), matrix.sizes[1])) {
      invalid("input has shape ", input.sizes, " and ", matrix.name, " has shape ", matrix.sizes,
              ", but their last sizes must be equal");
    }
    sizes.back() = matrix.sizes[0];
    if (bias) {
      check_type_of(*bias, input);
      sizes.back() = check_sizes(*bias, {sizes.back()})[0];
    }
    if (residual) {
      check_type_of(*residual, input);
      check_broadcasts_to(*residual, sizes);
    }
    return sizes;
  }

  sylvite_linear_options options;
  T input, weight;
  std::optional<T> bias, residual;
};

LinearPlan make_plan(const Arguments<Tensor>& given, const Tensor& out) {
  const std::array<MaybeTensor, LinearPlan::kParts> parts = {given.input, MaybeTensor(), given.bias,
                                                             given.residual, out};
  const int rank = out.rank(), last = rank - 1;
  const auto loop_over = [&](int d) {
    Loop<LinearPlan::kParts> loop{out.sizes[d], {}};
    for (int t = 0; t < LinearPlan::kParts; ++t) {
      if (parts[t].get() != nullptr) loop.strides[t] = parts[t].get()->stride_as_part_of(rank, d);
    }
    return loop;
  };
  LinearPlan plan{.columns = loop_over(last),
                  .depth = {given.input.sizes[last], {given.input.strides[last]}},
                  .activation = static_cast<protocol::Activation>(given.options.activation)};
  plan.columns.strides[LinearPlan::kInput] = 0;
  for (int t = 0; t < LinearPlan::kParts; ++t) {
    plan.tensors[t] = {parts[t].get() != nullptr ? parts[t].get()->data : nullptr, out.type};
  }
  for (int d = 0; d < last; ++d) plan.rows.push_back(loop_over(d));
  plan.rows = collapse(plan.rows);
  return plan;
}

const char* run_packed(Worker& leader, const LinearPlan& plan, const Tensor& bytes,
                       PackedWeight weight) {
  const std::int64_t stride = bytes.strides[0];
  const Elements body = bytes.elements() + PackedWeight::kHeaderBytes * stride;
  const Lease copy(leader.scratch, u8, weight.is_addressable(bytes) ? 0 : weight.body_bytes());
  if (copy.data != nullptr) convert(leader, body, copy, {{weight.body_bytes(), {stride, 1}}});
  weight.place_body(copy.data != nullptr ? copy.data : body.data);
  return linear_packed(leader, plan, weight);
}

}  // namespace

void multiply_apart(Call& call, LinearPlan& plan, const PlainWeight& weight, bool allow_tf32,
                    std::optional<StandIn>& scratch) {
  using enum LinearPlan::Part;
  plan.tensors[kSums] = plan.tensors[kOutput];
  plan.columns.strides[kSums] = plan.columns.strides[kOutput];
  for (Loop<kParts>& loop : plan.rows) loop.strides[kSums] = loop.strides[kOutput];
  if (plan.tensors[kOutput].type.bits == 16 && plan.has_epilogue()) {
    plan.stage(scratch, call.worker(), kSums, StandIn::For::output);
  }
  Loops<3> loops = {{plan.columns.extent, {0, weight.columns.stride, plan.columns.strides[kSums]}}};
  for (const Loop<kParts>& loop : plan.rows) {
    loops.push_back({loop.extent, {loop.strides[kInput], 0, loop.strides[kSums]}});
  }
  const Loop<3> k{plan.depth.extent, {plan.depth.strides[kInput], weight.depth.stride, 0}};
  multiply(call, plan_matmul({plan.tensors[kInput], weight.first, plan.tensors[kSums]}, loops, {k}),
           allow_tf32);
  plan.depth = {0, {}};
}

}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_linear(sylvite_context* context, const sylvite_tensor* input,
                              const sylvite_tensor* weight, const sylvite_tensor* out,
                              const sylvite_linear_options* options) {
  return run_operator("linear", context, [&](Call& call) {
    const Arguments<Tensor> given(input, weight, options);
    const Tensor& w = given.weight;
    std::optional<PackedWeight> packed;
    if (is_packed(w)) {
      if (call.on_cuda())
        unsupported("weight is packed, which is for the CPU, but the context is for CUDA");
      if (w.device.is_cuda()) call.check_devices({w});
      packed = PackedWeight::from_header(w);
    }
    const Sizes sizes = given.infer(
        packed ? Shape("the packed weight", packed->input_type, {packed->columns, packed->depth})
               : static_cast<const Shape&>(w));
    const Tensor result("out", out);
    check_type_of(result, given.input);
    check_sizes(result, sizes);
    check_disjoint({result}, {given.input, w, given.bias, given.residual});
    call.check_devices({given.input, w, given.bias, given.residual, result});
    if (result.empty()) return;

    const LinearPlan plan = make_plan(given, result);
    if (packed) return call.report_kernel(run_packed(call.worker(), plan, w, *packed));
    const PlainWeight plain{w.elements(), {w.sizes[0], w.strides[0]}, {w.sizes[1], w.strides[1]}};
    if (call.on_cuda()) return linear_cuda(call, plan, plain, given.options.allow_tf32 != 0);
    linear_cpu(call, plan, plain);
  });
}

sylvite_status sylvite_linear_shape(const sylvite_tensor* input, const sylvite_tensor* weight,
                                    sylvite_shape* out, const sylvite_linear_options* options) {
  return guarded("linear", [&] {
    const Arguments<Shape> given(input, weight, options);
    const Shape unknown("weight", given.input.type, {kUnknownSize, kUnknownSize});
    const Sizes sizes = given.infer(is_packed(given.weight) ? unknown : given.weight);
    required("out", out) = to_api(given.input.type, sizes);
  });
}
