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

void linear(const Array& input, const Array& weight, const Array& bias, const Array& residual,
            std::int32_t activation, const Output& out, bool allow_tf32, Runner* runner) {
  const sylvite_linear_options options = {sizeof options, bias, residual, activation, allow_tf32};
  run(runner, input.device(), [&](sylvite_context* context) {
    return sylvite_linear(context, input, weight, out, &options);
  });
}

nb::tuple linear_shape(const Array& input, const Array& weight, const Array& bias,
                       const Array& residual, std::int32_t activation) {
  const sylvite_linear_options options = {sizeof options, bias, residual, activation};
  sylvite_shape out;
  check(sylvite_linear_shape(input, weight, &out, &options));
  return to_python(out);
}

void pack_linear(const Array& weight, std::int32_t format, const Output& packed, Runner* runner) {
  run(runner, weight.device(), [&](sylvite_context* context) {
    return sylvite_pack_linear(context, weight, format, packed, nullptr);
  });
}

nb::tuple pack_linear_shape(const Array& weight, std::int32_t format) {
  sylvite_shape out;
  check(sylvite_pack_linear_shape(weight, format, &out, nullptr));
  return to_python(out);
}

// The shape of the weight that it holds, or None if the array is not 1-D uint8.
nb::object unpacked_shape(const Array& weight) {
  const sylvite_tensor* const given = weight;
  if (given->ndim != 1 || given->dtype.code != SYLVITE_UINT || given->dtype.bits != 8)
    return nb::none();
  sylvite_packed_linear_info info = {sizeof info};
  check(sylvite_inspect_packed_linear(weight, &info));
  return to_python(info.weight);
}

void layer_norm(const Array& input, const Array& weight, const Array& bias, const Array& residual,
                double eps, const Output& out, bool rms, Runner* runner) {
  const sylvite_layer_norm_options options = {sizeof options, weight, bias, residual, rms, 1, eps};
  run(runner, input.device(),
      [&](sylvite_context* context) { return sylvite_layer_norm(context, input, out, &options); });
}

nb::tuple layer_norm_shape(const Array& input, const Array& weight, const Array& bias,
                           const Array& residual, double eps) {
  const sylvite_layer_norm_options options = {sizeof options, weight, bias, residual, 0, 1, eps};
  sylvite_shape out;
  check(sylvite_layer_norm_shape(input, &out, &options));
  return to_python(out);
}

void softmax(const Array& input, const Array& lengths, double scale, const Output& out,
             Runner* runner) {
  const sylvite_softmax_options options = {sizeof options, lengths, 1, scale};
  run(runner, input.device(),
      [&](sylvite_context* context) { return sylvite_softmax(context, input, out, &options); });
}

nb::tuple softmax_shape(const Array& input, const Array& lengths, double scale) {
  const sylvite_softmax_options options = {sizeof options, lengths, 1, scale};
  sylvite_shape out;
  check(sylvite_softmax_shape(input, &out, &options));
  return to_python(out);
}

}  // namespace

void define_layers(nb::module_& module) {
  const auto context = "context"_a = nb::none();
  const auto bias = "bias"_a.none(), residual = "residual"_a.none();
  module.def("linear", linear, "input"_a, "weight"_a, bias, residual, "activation"_a, "out"_a,
             "allow_tf32"_a, context);
  module.def("linear_shape", linear_shape, "input"_a, "weight"_a, bias, residual, "activation"_a);
  module.def("pack_linear", pack_linear, "weight"_a, "format"_a, "packed"_a, context);
  module.def("pack_linear_shape", pack_linear_shape);
  module.def("unpacked_shape", unpacked_shape);
  module.def("layer_norm", layer_norm, "input"_a, "weight"_a.none(), bias, residual, "eps"_a,
             "out"_a, "rms"_a, context);
  module.def("layer_norm_shape", layer_norm_shape, "input"_a, "weight"_a.none(), bias, residual,
             "eps"_a);
  module.def("softmax", softmax, "input"_a, "lengths"_a.none(), "scale"_a, "out"_a, context);
  module.def("softmax_shape", softmax_shape, "input"_a, "lengths"_a.none(), "scale"_a);
}

}  // namespace sylvite::python
