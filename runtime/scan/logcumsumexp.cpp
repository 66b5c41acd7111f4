// logcumsumexp's entry points and checks.
#include "runtime/scan/logcumsumexp.h"

#include <algorithm>
#include <array>

#include "runtime/context/call.h"
#include "runtime/core/error.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/dispatch/tuning.h"

namespace sylvite::runtime {

namespace {

using protocol::kComplexScan, protocol::kRealScan, protocol::kSharesScan;
using Options = sylvite_logcumsumexp_options;

// Returns the dimension, counted from the front.
int check_dim(const Shape& input, std::int64_t dim) {
  const int dims = std::max(input.rank(), 1);
  if (dim < -dims || dim >= dims) {
    invalid("dim is ", dim, ", but input has rank ", input.rank(), ", so it must be from ", -dims,
            " to ", dims - 1);
  }
  return static_cast<int>(dim < 0 ? dim + dims : dim);
}

void check_scannable(const Shape& input) {
  if (!is_float(input.type) && input.type != c64 && input.type != c128) {
    unsupported("input is ", input.type, ", but it must be f16, bf16, f32, f64, c64 or c128");
  }
}

// Returns what is then known of their sizes.
Sizes check_like_input(const Shape& other, const Shape& input) {
  check_type_of(other, input);
  return check_sizes(other, input.sizes);
}

template <int kOperands, int N = kOperands + 2>
ScanProblem<N> describe(const ScanDescription& form,
                        const std::array<const Tensor*, kOperands + 1>& tensors, int dim,
                        const Options& options) {
  ScanProblem<N> problem = scan_along<kOperands>(form, tensors, dim);
  problem.exclusive = options.exclusive != 0;
  if (options.reverse != 0) problem.turn_round();
  return problem;
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_logcumsumexp(sylvite_context* context, const sylvite_tensor* input,
                                    int64_t dim, const sylvite_tensor* out,
                                    const sylvite_logcumsumexp_options* options) {
  return run_operator("logcumsumexp", context, [&](Call& call) {
    const Options given = read_options(options);
    const Tensor x("input", input);
    check_scannable(x);
    const int along = check_dim(x, dim);
    const Tensor y("out", out);
    check_like_input(y, x);
    if (is_exactly(y, x)) {
      check_disjoint({y}, {});
    } else {
      check_disjoint({y}, {x});
    }
    call.check_devices({x, y});
    if (x.empty()) return;
    call.worker().expect_work(static_cast<double>(x.count) * (x.type.is_complex() ? 4 : 1));
    const ScanDescription& form = x.type.is_complex() ? kComplexScan : kRealScan;
    auto problem = describe<1>(form, {&x, &y}, along, given);
    const auto spell_out = [&](CallKey& key) {
      key.add_shape(x.sizes);
      key.push_back(along);
      key.add_flag(given.reverse != 0);
    };
    with_tuned_kernel(
        TunedOperator::logcumsumexp, call.worker().target, x.type, spell_out,
        [&](const TunedKernel* tuned) {
          // After a refusal, a scan in place could not start again.
          const bool is_safe = tuned && !(tuned->autoscheduled && problem.in_place());
          problem.tuned = is_safe ? tuned : nullptr;
          const bool has_fast_path = !call.on_cuda() && !x.type.is_complex();
          call.report_kernel((has_fast_path ? real_scan_cpu : run_scan<3>)(call.worker(), problem));
        });
  });
}

sylvite_status sylvite_logcumsumexp_shape(const sylvite_tensor* input, int64_t dim,
                                          sylvite_shape* out,
                                          const sylvite_logcumsumexp_options* options) {
  return guarded("logcumsumexp", [&] {
    read_options(options);
    const Shape x("input", input);
    check_scannable(x);
    check_dim(x, dim);
    required("out", out) = to_api(x.type, x.sizes);
  });
}

sylvite_status sylvite_logcumsumexp_backward(sylvite_context* context,
                                             const sylvite_tensor* grad_out,
                                             const sylvite_tensor* input, int64_t dim,
                                             const sylvite_tensor* grad_input,
                                             const sylvite_logcumsumexp_options* options) {
  return run_operator("logcumsumexp_backward", context, [&](Call& call) {
    const Options given = read_options(options);
    const Tensor x("input", input);
    check_float(x.name, x.type);
    const int along = check_dim(x, dim);
    const Tensor g("grad_out", grad_out);
    check_like_input(g, x);
    const Tensor dx("grad_input", grad_input);
    check_like_input(dx, x);
    check_disjoint({dx}, {g, x});
    call.check_devices({g, x, dx});
    if (x.empty()) return;
    call.worker().expect_work(3 * static_cast<double>(x.count));
    const auto problem = describe<2>(kSharesScan, {&x, &g, &dx}, along, given);
    call.report_kernel(logcumsumexp_backward(call.worker(), problem));
  });
}

sylvite_status sylvite_logcumsumexp_backward_shape(const sylvite_tensor* grad_out,
                                                   const sylvite_tensor* input, int64_t dim,
                                                   sylvite_shape* grad_input,
                                                   const sylvite_logcumsumexp_options* options) {
  return guarded("logcumsumexp_backward", [&] {
    read_options(options);
    const Shape x("input", input);
    check_float(x.name, x.type);
    check_dim(x, dim);
    const Sizes sizes = check_like_input(Shape("grad_out", grad_out), x);
    required("grad_input", grad_input) = to_api(x.type, sizes);
  });
}
