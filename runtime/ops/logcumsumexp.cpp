// logcumsumexp's entry points and checks.
#include "runtime/ops/logcumsumexp.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/overlap.h"
#include "runtime/sized_struct.h"

namespace sylvite::runtime {

namespace {

// Returns the dimension, counted from the front.
int check_input(const Shape& input, std::int64_t dim) {
  check_float(input.name, input.type);
  const int dims = std::max(input.rank(), 1);
  if (dim < -dims || dim >= dims) {
    invalid("dim is ", dim, ", but input has rank ", input.rank(), ", so it must be from ", -dims,
            " to ", dims - 1);
  }
  return static_cast<int>(dim < 0 ? dim + dims : dim);
}

void check_output(const Tensor& input, const Tensor& out) {
  if (out.type != input.type) invalid("out is ", out.type, ", but input is ", input.type);
  check_sizes(out, input.sizes);
  if (out.data == input.data && out.strides == input.strides) {
    check_disjoint({out}, {});
  } else {
    check_disjoint({out}, {input});
  }
}

ScanProblem describe(const Tensor& input, const Tensor& out, int dim,
                     const sylvite_logcumsumexp_options& options) {
  ScanProblem problem{
      input.elements(), out.elements(), Loop<2>::once(), {}, options.exclusive != 0};
  for (int d = 0; d < input.rank(); ++d) {
    const Loop<2> loop{input.sizes[d], {input.strides[d], out.strides[d]}};
    if (d == dim) {
      problem.steps = loop;
    } else {
      problem.scans.push_back(loop);
    }
  }
  problem.scans = collapse(problem.scans);
  if (options.reverse != 0) problem.turn_round();
  return problem;
}

}  // namespace
}  // namespace sylvite::runtime

using namespace sylvite::runtime;

sylvite_status sylvite_logcumsumexp(sylvite_context* context, const sylvite_tensor* input,
                                    int64_t dim, const sylvite_tensor* out,
                                    const sylvite_logcumsumexp_options* options) {
  return guarded("logcumsumexp", [&] {
    Call call(context);
    const sylvite_logcumsumexp_options given = read_options(options);
    const Tensor x("input", input);
    const int along = check_input(x, dim);
    const Tensor y("out", out);
    check_output(x, y);
    call.check_devices({x, y});
    if (x.empty()) return;
    (call.on_cuda() ? logcumsumexp_cuda : logcumsumexp_cpu)(call, describe(x, y, along, given));
  });
}

sylvite_status sylvite_logcumsumexp_shape(const sylvite_tensor* input, int64_t dim,
                                          sylvite_shape* out,
                                          const sylvite_logcumsumexp_options* options) {
  return guarded("logcumsumexp", [&] {
    read_options(options);
    const Shape x("input", input);
    check_input(x, dim);
    required("out", out) = to_api(x.type, x.sizes);
  });
}
