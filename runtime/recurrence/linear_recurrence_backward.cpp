// The gradient of h[t], which is also b's, is the same recurrence from the other end:
//
//   total[t] = a[t + 1] * total[t + 1] + grad_out[t]
//
// a's is then total[t] * h[t - 1], and the initial state's is total[0] * a[0].
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "runtime/context/call.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/recurrence/linear_recurrence.h"
#include "runtime/recurrence/sum_products.h"
#include "runtime/staging/convert.h"
#include "runtime/workers/scratch.h"

namespace sylvite::runtime {

namespace {

// `T` is Shape or Tensor.
template <class T>
struct Arguments {
  Arguments(const sylvite_tensor* given_grad_out, const sylvite_tensor* given_a,
            const sylvite_tensor* given_h, std::int64_t dim,
            const sylvite_linear_recurrence_options* given_options)
      : options(read_options(given_options)),
        grad_out("grad_out", given_grad_out),
        a("a", given_a),
        h("h", given_h),
        initial(read_optional<T>("initial", options.initial)),
        sizes(check_sizes(grad_out, h.sizes)),
        steps(sizes, dim, options) {
    check_float(grad_out.name, grad_out.type);
    check_type(a);
    check_type(h);
    check_broadcasts_to(a, sizes);
    if (initial) steps.check_initial(*initial, grad_out);
  }

  void check_type(const Shape& other) const {
    check_same_or_wide(other.name, other.type, grad_out.name, grad_out.type);
  }

  [[nodiscard]] const T& required_initial() const {
    if (!initial) invalid("grad_initial is wanted, but there is no initial");
    return *initial;
  }

  sylvite_linear_recurrence_options options;
  T grad_out, a, h;
  std::optional<T> initial;
  Sizes sizes;
  Steps steps;
};

template <int N>
Loops<N> loops_over(const std::array<const Tensor*, N>& views) {
  Loops<N> loops;
  for (int d = 0; d < views[0]->rank(); ++d) {
    loops.push_back({views[0]->sizes[d], {}});
    for (int t = 0; t < N; ++t) loops.back().strides[t] = views[t]->strides[d];
  }
  return loops;
}

void copy(Worker& worker, const Tensor& from, const Tensor& to) {
  convert(worker, from.elements(), to.elements(), loops_over<2>({&from, &to}));
}

// Dense scratch in the type that sums are taken in, with its dimensions in the order of `like`'s.
class WideLike {
 public:
  WideLike(Worker& worker, const Tensor& like)
      : storage_(worker.scratch, accumulator_for(like.type), like.count), tensor_(like) {
    Sizes order = like.sizes, strides = like.strides;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int64_t d) { return std::abs(like.strides.begin()[d]); });
    for (std::int64_t count = 1; const std::int64_t d : order) {
      strides.begin()[d] = std::exchange(count, count * like.sizes.begin()[d]);
    }
    tensor_ = {like.name, storage_, like.sizes, strides};
  }

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }

 private:
  Lease storage_;
  Tensor tensor_;
};

class Gradients {
 public:
  // `totals` is where the gradient of h goes, in f32 or f64.
  Gradients(Worker& worker, const Arguments<Tensor>& given, const Tensor& totals)
      : worker_(worker), given_(given), steps_(given.steps), totals_(steps_.all_of(totals)) {}

  // Returns the name of its main kernel.
  [[nodiscard]] const char* find_totals() const {
    const std::int64_t last = steps_.count() - 1;
    const Tensor grad_out = steps_.all_of(given_.grad_out), final = steps_.some(grad_out, last, 1);
    copy(worker_, final, steps_.some(totals_, last, 1));
    if (last == 0) return "";
    return recur(worker_, steps_.some(steps_.all_of(given_.a), last, -last),
                 steps_.some(grad_out, last - 1, -last), final, steps_.dim(),
                 steps_.some(totals_, last - 1, -last));
  }

  void of_a(const Tensor& gradient) const {
    const Tensor sums = steps_.all_of(gradient), first_sums = steps_.some(sums, 0, 1);
    const bool shares_steps = sums.strides[steps_.dim()] == 0;
    if (shares_steps && given_.initial && gradient.type.bits == 16) {
      const WideLike wide(worker_, gradient);
      of_a(wide.tensor());
      return copy(worker_, wide.tensor(), gradient);
    }
    of_later_as(sums);
    if (given_.initial) {
      sum(steps_.some(totals_, 0, 1), steps_.one_of(*given_.initial), first_sums,
          Factor::multiplies, shares_steps);
    } else if (!shares_steps) {
      write_empty_sums(worker_, first_sums);
    }
  }

  void of_initial(const Tensor& gradient) const {
    sum(steps_.some(totals_, 0, 1), steps_.some(steps_.all_of(given_.a), 0, 1),
        steps_.one_of(gradient), Factor::gates);
  }

 private:
  // For all steps but the first, whose sums it may fill with anything.
  void of_later_as(const Tensor& sums) const {
    const Tensor h = steps_.all_of(given_.h);
    const std::int64_t later = steps_.count() - 1, step = h.strides[steps_.dim()];
    if (later == 0) return write_empty_sums(worker_, sums);
    Products products{{totals_.elements() + totals_.strides[steps_.dim()], h.elements(),
                       sums.elements() + sums.strides[steps_.dim()]},
                      loops_over<3>({&totals_, &h, &sums})};
    products.loops[steps_.dim()].extent = later;

    // If all three are dense alike, short sequences are best taken as one long run.
    if (h.strides == totals_.strides && h.strides == sums.strides && is_dense(given_.h)) {
      const std::int64_t back = step < 0 ? (later - 1) * step : 0;
      products.tensors = products.tensors + Offsets<3>{back, back, back};
      products.loops = {{h.count - std::abs(step), {1, 1, 1}}};
    }
    sum_products(worker_, products);
  }

  static bool is_dense(const Tensor& tensor) {
    const Loops<1> loops = collapse(loops_over<1>({&tensor}));
    return loops.size() == 1 && loops[0].strides[0] == 1;
  }

  void sum(const Tensor& terms, const Tensor& factors, const Tensor& sums, Factor factor,
           bool adds = false) const {
    sum_products(worker_, {{terms.elements(), factors.elements(), sums.elements()},
                           loops_over<3>({&terms, &factors, &sums}),
                           factor,
                           adds});
  }

  Worker& worker_;
  const Arguments<Tensor>& given_;
  const Steps& steps_;
  Tensor totals_;
};

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_linear_recurrence_backward(
    sylvite_context* context, const sylvite_tensor* grad_out, const sylvite_tensor* a,
    const sylvite_tensor* h, int64_t dim, const sylvite_tensor* grad_a,
    const sylvite_tensor* grad_b, const sylvite_tensor* grad_initial,
    const sylvite_linear_recurrence_options* options) {
  return run_operator("linear_recurrence_backward", context, [&](Call& call) {
    const Arguments<Tensor> given(grad_out, a, h, dim, options);
    const auto output = [&](const char* name, const sylvite_tensor* tensor, const Sizes& sizes) {
      std::optional<Tensor> gradient = read_optional<Tensor>(name, tensor);
      if (gradient) given.check_type(*gradient);
      if (gradient) check_sizes(*gradient, sizes);
      return gradient;
    };
    const auto of_a = output("grad_a", grad_a, given.a.sizes);
    const auto of_b = output("grad_b", grad_b, given.sizes);
    const auto of_initial = output("grad_initial", grad_initial,
                                   grad_initial ? given.required_initial().sizes : Sizes{});
    check_disjoint({of_a, of_b, of_initial}, {given.grad_out, given.a, given.h, given.initial});
    call.check_devices({given.grad_out, given.a, given.h, given.initial, of_a, of_b, of_initial});
    Worker& worker = call.worker();
    if (given.h.empty() || !(of_a || of_b || of_initial)) {
      if (of_a) write_empty_sums(worker, *of_a);
      if (of_initial) write_empty_sums(worker, *of_initial);
      return;
    }

    worker.expect_work(static_cast<double>(given.h.count) / 2);
    std::optional<WideLike> wide;
    if (!of_b || of_b->type.bits == 16) wide.emplace(worker, given.h);
    const Gradients gradients(worker, given, wide ? wide->tensor() : *of_b);
    call.report_kernel(gradients.find_totals());
    if (of_a) gradients.of_a(*of_a);
    if (of_b && wide) copy(worker, wide->tensor(), *of_b);
    if (of_initial) gradients.of_initial(*of_initial);
  });
}

sylvite_status sylvite_linear_recurrence_backward_shape(
    const sylvite_tensor* grad_out, const sylvite_tensor* a, const sylvite_tensor* h, int64_t dim,
    sylvite_shape* grad_a, sylvite_shape* grad_b, sylvite_shape* grad_initial,
    const sylvite_linear_recurrence_options* options) {
  return guarded("linear_recurrence_backward", [&] {
    const Arguments<Shape> given(grad_out, a, h, dim, options);
    if (grad_a != nullptr) *grad_a = to_api(given.a.type, given.a.sizes);
    if (grad_b != nullptr) *grad_b = to_api(given.grad_out.type, given.sizes);
    if (grad_initial == nullptr) return;
    *grad_initial = to_api(given.required_initial().type, given.required_initial().sizes);
  });
}
