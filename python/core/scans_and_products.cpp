#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <sylvite/sylvite.hpp>

#include <cstdint>

#include "python/core/array.h"
#include "python/core/operators.h"
#include "python/core/runner.h"

namespace sylvite::python {

using namespace nb::literals;
using detail::check;

namespace {

void logcumsumexp(const Array& input, std::int64_t dim, const Output& out, bool reverse,
                  bool exclusive, Runner* runner) {
  const sylvite_logcumsumexp_options options = {sizeof options, reverse, exclusive};
  run(runner, input.device(), [&](sylvite_context* context) {
    return sylvite_logcumsumexp(context, input, dim, out, &options);
  });
}

nb::tuple logcumsumexp_shape(const Array& input, std::int64_t dim) {
  sylvite_shape out;
  check(sylvite_logcumsumexp_shape(input, dim, &out, nullptr));
  return to_python(out);
}

void logcumsumexp_backward(const Array& grad_out, const Array& input, std::int64_t dim,
                           const Output& grad_input, bool reverse, bool exclusive, Runner* runner) {
  const sylvite_logcumsumexp_options options = {sizeof options, reverse, exclusive};
  run(runner, input.device(), [&](sylvite_context* context) {
    return sylvite_logcumsumexp_backward(context, grad_out, input, dim, grad_input, &options);
  });
}

nb::tuple logcumsumexp_backward_shape(const Array& grad_out, const Array& input, std::int64_t dim) {
  sylvite_shape out;
  check(sylvite_logcumsumexp_backward_shape(grad_out, input, dim, &out, nullptr));
  return to_python(out);
}

void matmul(const Array& a, const Array& b, const Output& out, bool transpose_a, bool transpose_b,
            bool allow_tf32, Runner* runner) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b, allow_tf32};
  run(runner, a.device(),
      [&](sylvite_context* context) { return sylvite_matmul(context, a, b, out, &options); });
}

nb::tuple matmul_shape(const Array& a, const Array& b, bool transpose_a, bool transpose_b) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b};
  sylvite_shape out;
  check(sylvite_matmul_shape(a, b, &out, &options));
  return to_python(out);
}

void matmul_backward(const Array& grad_out, const Array& a, const Array& b, const Output& grad_a,
                     const Output& grad_b, bool transpose_a, bool transpose_b, bool allow_tf32,
                     Runner* runner) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b, allow_tf32};
  run(runner, grad_out.device(), [&](sylvite_context* context) {
    return sylvite_matmul_backward(context, grad_out, a, b, grad_a, grad_b, &options);
  });
}

nb::tuple matmul_backward_shape(const Array& grad_out, const Array& a, const Array& b,
                                bool transpose_a, bool transpose_b) {
  const sylvite_matmul_options options = {sizeof options, transpose_a, transpose_b};
  sylvite_shape grad_a, grad_b;
  check(sylvite_matmul_backward_shape(grad_out, a, b, &grad_a, &grad_b, &options));
  return nb::make_tuple(to_python(grad_a), to_python(grad_b));
}

}  // namespace

void define_scans_and_products(nb::module_& module) {
  const auto context = "context"_a = nb::none();
  module.def("logcumsumexp", logcumsumexp, "input"_a, "dim"_a, "out"_a, "reverse"_a = false,
             "exclusive"_a = false, context);
  module.def("logcumsumexp_shape", logcumsumexp_shape);
  module.def("logcumsumexp_backward", logcumsumexp_backward, "grad_out"_a, "input"_a, "dim"_a,
             "grad_input"_a, "reverse"_a = false, "exclusive"_a = false, context);
  module.def("logcumsumexp_backward_shape", logcumsumexp_backward_shape);
  module.def("matmul", matmul, "a"_a, "b"_a, "out"_a, "transpose_a"_a = false,
             "transpose_b"_a = false, "allow_tf32"_a = false, context);
  module.def("matmul_shape", matmul_shape);
  module.def("matmul_backward", matmul_backward, "grad_out"_a, "a"_a, "b"_a, "grad_a"_a.none(),
             "grad_b"_a.none(), "transpose_a"_a = false, "transpose_b"_a = false,
             "allow_tf32"_a = false, context);
  module.def("matmul_backward_shape", matmul_backward_shape);
}

}  // namespace sylvite::python
