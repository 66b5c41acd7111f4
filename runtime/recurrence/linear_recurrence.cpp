// linear_recurrence: its entry points, and the way from its tensors to the scan's drivers.
#include "runtime/recurrence/linear_recurrence.h"

#include <algorithm>
#include <cstdlib>

#include "protocol/recurrence.h"
#include "runtime/context/call.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/recurrence/quick_recurrence.h"
#include "runtime/scan/scan_cpu.h"
#include "runtime/scan/scan_cuda.h"
#include "tables/recurrence_blocked_scan.h"
#include "tables/recurrence_blocked_scan_sums.h"
#include "tables/recurrence_scan.h"
#include "tables/recurrence_scan_sums.h"

namespace sylvite::runtime {

Steps::Steps(const Sizes& sizes, std::int64_t dim, const sylvite_linear_recurrence_options& options)
    : sizes_(sizes.empty() ? Sizes{1} : sizes),
      rank_(sizes.size()),
      reverse_(options.reverse != 0) {
  const int dims = sizes_.size();
  if (dim < -dims || dim >= dims) {
    invalid("dim is ", dim, ", but the result has rank ", rank_, ", so it must be from ", -dims,
            " to ", dims - 1);
  }
  dim_ = static_cast<int>(dim < 0 ? dim + dims : dim);
}

void Steps::check_initial(const Shape& initial, const Shape& like) const {
  check_same_or_wide(initial.name, initial.type, like.name, like.type);
  Sizes one_step = sizes_;
  if (initial.rank() == rank_ && rank_ > 0 && unify(initial.sizes[dim_], 1)) {
    one_step[dim_] = 1;
  } else {
    one_step.take(one_step.begin() + dim_);
  }
  check_broadcasts_to(initial, one_step);
}

Tensor Steps::all_of(const Tensor& tensor) const {
  Sizes strides;
  for (int d = 0; d < sizes_.size(); ++d) {
    strides.push_back(tensor.stride_as_part_of(sizes_.size(), d));
  }
  const Tensor view(tensor.name, tensor.elements(), sizes_, strides);
  return reverse_ ? some(view, count() - 1, -count()) : view;
}

Tensor Steps::one_of(const Tensor& initial) const {
  const int rank = sizes_.size();
  Sizes sizes = sizes_, strides;
  sizes[dim_] = 1;
  for (int d = 0; d < rank; ++d) {
    const bool lacks_a_later_dim = initial.rank() < rank && d < dim_;
    strides.push_back(initial.stride_as_part_of(rank, lacks_a_later_dim ? d + 1 : d));
  }
  return {initial.name, initial.elements(), sizes, strides};
}

Tensor Steps::some(const Tensor& view, std::int64_t first, std::int64_t length) const {
  Sizes sizes = view.sizes, strides = view.strides;
  sizes[dim_] = std::abs(length);
  if (length < 0) strides[dim_] = -strides[dim_];
  return {view.name, view.elements() + first * view.strides[dim_], sizes, strides};
}

const char* recur(Worker& worker, const Tensor& a, const Tensor& b,
                  const std::optional<Tensor>& initial, int dim, const Tensor& out) {
  constexpr ScanTables kCpu{recurrence_scan_kernels, recurrence_scan_sums_kernels};
  constexpr ScanTables kCuda{recurrence_blocked_scan_kernels, recurrence_blocked_scan_sums_kernels};
  const auto problem = scan_along<2>(protocol::kLinearRecurrence, {&b, &a, &out}, dim,
                                     initial ? &*initial : nullptr);
  if (worker.on_cuda()) return scan_cuda(worker, kCuda, problem);
  const char* const quick = try_quick_recurrence(worker, problem);
  return quick != nullptr ? quick : scan_cpu(worker, kCpu, problem);
}

namespace {

Sizes broadcast_sizes(const Shape& a, const Shape& b) {
  const int rank = std::max(a.rank(), b.rank());
  const auto size_of = [&](const Shape& shape, int d) {
    return d < rank - shape.rank() ? 1 : shape.sizes[d - (rank - shape.rank())];
  };
  Sizes sizes;
  for (int d = 0; d < rank; ++d) {
    const auto size = broadcast(size_of(a, d), size_of(b, d));
    if (!size)
      invalid("a has shape ", a.sizes, " and b has shape ", b.sizes, ", which do not broadcast");
    sizes.push_back(*size);
  }
  check_count("the result", sizes);
  return sizes;
}

// `T` is Shape or Tensor.
template <class T>
struct Arguments {
  Arguments(const sylvite_tensor* given_a, const sylvite_tensor* given_b, std::int64_t dim,
            const sylvite_linear_recurrence_options* given_options)
      : options(read_options(given_options)),
        a("a", given_a),
        b("b", given_b),
        initial(read_optional<T>("initial", options.initial)),
        sizes(broadcast_sizes(a, b)),
        steps(sizes, dim, options) {
    check_float(b.name, b.type);
    check_same_or_wide(a.name, a.type, b.name, b.type);
    if (initial) steps.check_initial(*initial, b);
  }

  sylvite_linear_recurrence_options options;
  T a, b;
  std::optional<T> initial;
  Sizes sizes;
  Steps steps;
};

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_linear_recurrence(sylvite_context* context, const sylvite_tensor* a,
                                         const sylvite_tensor* b, int64_t dim,
                                         const sylvite_tensor* out,
                                         const sylvite_linear_recurrence_options* options) {
  return run_operator("linear_recurrence", context, [&](Call& call) {
    const Arguments<Tensor> given(a, b, dim, options);
    const Tensor h("out", out);
    check_same_or_wide(h.name, h.type, given.b.name, given.b.type);
    check_sizes(h, given.sizes);
    check_disjoint({h}, {given.a, given.b, given.initial});
    call.check_devices({given.a, given.b, given.initial, h});
    if (h.empty()) return;

    const Steps& steps = given.steps;
    std::optional<Tensor> initial;
    if (given.initial) initial = steps.one_of(*given.initial);
    call.worker().expect_work(static_cast<double>(h.count) / 3);
    call.report_kernel(recur(call.worker(), steps.all_of(given.a), steps.all_of(given.b), initial,
                             steps.dim(), steps.all_of(h)));
  });
}

sylvite_status sylvite_linear_recurrence_shape(const sylvite_tensor* a, const sylvite_tensor* b,
                                               int64_t dim, sylvite_shape* out,
                                               const sylvite_linear_recurrence_options* options) {
  return guarded("linear_recurrence", [&] {
    const Arguments<Shape> given(a, b, dim, options);
    required("out", out) = to_api(given.b.type, given.sizes);
  });
}
