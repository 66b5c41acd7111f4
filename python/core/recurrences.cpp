#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <sylvite/sylvite.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "python/core/array.h"
#include "python/core/operators.h"
#include "python/core/runner.h"

namespace sylvite::python {

using detail::check;

namespace {

template <std::size_t N>
using Names = std::array<const char*, N>;

// The gradients that a dict asks for, in the order of `names`.
template <std::size_t N>
std::array<Output, N> outputs_in(const nb::dict& wanted, const Names<N>& names) {
  std::array<Output, N> outputs;
  for (std::size_t i = 0; i < N; ++i) {
    if (wanted.contains(names[i])) outputs[i] = nb::cast<Output>(wanted[names[i]]);
  }
  return outputs;
}

// Gives `infer` a place for the gradient of each input that is there, and returns those by name.
template <std::size_t N, class Infer>
nb::dict gradient_shapes(const Names<N>& names, const std::array<Array, N>& inputs, Infer infer) {
  std::array<sylvite_shape, N> shapes;
  std::array<sylvite_shape*, N> places{};
  for (std::size_t i = 0; i < N; ++i) {
    if (static_cast<const sylvite_tensor*>(inputs[i]) != nullptr) places[i] = &shapes[i];
  }
  check(std::apply(infer, places));
  nb::dict found;
  for (std::size_t i = 0; i < N; ++i) {
    if (places[i] != nullptr) found[names[i]] = to_python(shapes[i]);
  }
  return found;
}

// ---- linear_recurrence. For its gradient, h stands in the place of b.

constexpr Names<3> kRecurrenceNames = {"a", "b", "initial"};
using RecurrenceInputs = std::array<Array, 3>;

void linear_recurrence(const RecurrenceInputs& in, std::int64_t dim, const Output& out,
                       bool reverse, Runner* runner) {
  const sylvite_linear_recurrence_options options = {sizeof options, in[2], reverse};
  run(runner, in[1].device(), [&](sylvite_context* context) {
    return sylvite_linear_recurrence(context, in[0], in[1], dim, out, &options);
  });
}

nb::tuple linear_recurrence_shape(const RecurrenceInputs& in, std::int64_t dim) {
  const sylvite_linear_recurrence_options options = {sizeof options, in[2]};
  sylvite_shape out;
  check(sylvite_linear_recurrence_shape(in[0], in[1], dim, &out, &options));
  return to_python(out);
}

void linear_recurrence_backward(const Array& grad_out, const RecurrenceInputs& in, std::int64_t dim,
                                bool reverse, const nb::dict& wanted, Runner* runner) {
  const sylvite_linear_recurrence_options options = {sizeof options, in[2], reverse};
  const auto of = outputs_in(wanted, kRecurrenceNames);
  run(runner, grad_out.device(), [&](sylvite_context* context) {
    return sylvite_linear_recurrence_backward(context, grad_out, in[0], in[1], dim, of[0], of[1],
                                              of[2], &options);
  });
}

nb::dict linear_recurrence_backward_shape(const Array& grad_out, const RecurrenceInputs& in,
                                          std::int64_t dim) {
  const sylvite_linear_recurrence_options options = {sizeof options, in[2]};
  return gradient_shapes(kRecurrenceNames, in, [&](auto... places) {
    return sylvite_linear_recurrence_backward_shape(grad_out, in[0], in[1], dim, places...,
                                                    &options);
  });
}

// ---- selective_scan

constexpr Names<9> kSelectiveNames = {"u",          "delta",        "A", "B", "C", "D", "z",
                                      "delta_bias", "initial_state"};
using SelectiveInputs = std::array<Array, 9>;

sylvite_selective_scan_options options_of(const SelectiveInputs& in, bool softplus = false) {
  return {sizeof(sylvite_selective_scan_options), in[5], in[6], in[7], in[8], softplus};
}

void selective_scan(const SelectiveInputs& in, bool softplus, const Output& out,
                    const Output& last_state, Runner* runner) {
  const auto options = options_of(in, softplus);
  run(runner, in[0].device(), [&](sylvite_context* context) {
    return sylvite_selective_scan(context, in[0], in[1], in[2], in[3], in[4], out, last_state,
                                  &options);
  });
}

nb::tuple selective_scan_shape(const SelectiveInputs& in) {
  const auto options = options_of(in);
  sylvite_shape out, last_state;
  check(
      sylvite_selective_scan_shape(in[0], in[1], in[2], in[3], in[4], &out, &last_state, &options));
  return nb::make_tuple(to_python(out), to_python(last_state));
}

void selective_scan_backward(const Array& grad_out, const Array& grad_last_state,
                             const SelectiveInputs& in, bool softplus, const nb::dict& wanted,
                             Runner* runner) {
  const auto options = options_of(in, softplus);
  const auto of = outputs_in(wanted, kSelectiveNames);
  const sylvite_selective_scan_gradients gradients = {
      sizeof gradients, of[0], of[1], of[2], of[3], of[4], of[5], of[6], of[7], of[8]};
  run(runner, grad_out.device(), [&](sylvite_context* context) {
    return sylvite_selective_scan_backward(context, grad_out, grad_last_state, in[0], in[1], in[2],
                                           in[3], in[4], &gradients, &options);
  });
}

nb::dict selective_scan_backward_shape(const Array& grad_out, const Array& grad_last_state,
                                       const SelectiveInputs& in) {
  const auto options = options_of(in);
  return gradient_shapes(kSelectiveNames, in, [&](auto... places) {
    const sylvite_selective_scan_gradient_shapes shapes = {sizeof shapes, places...};
    return sylvite_selective_scan_backward_shape(grad_out, grad_last_state, in[0], in[1], in[2],
                                                 in[3], in[4], &shapes, &options);
  });
}

}  // namespace

void define_recurrences(nb::module_& module) {
  const nb::arg one;
  const auto maybe = nb::arg().none();
  module.def("linear_recurrence", linear_recurrence, one, one, one, one, maybe);
  module.def("linear_recurrence_shape", linear_recurrence_shape);
  module.def("linear_recurrence_backward", linear_recurrence_backward, one, one, one, one, one,
             maybe);
  module.def("linear_recurrence_backward_shape", linear_recurrence_backward_shape);
  module.def("selective_scan", selective_scan, one, one, one, maybe, maybe);
  module.def("selective_scan_shape", selective_scan_shape);
  module.def("selective_scan_backward", selective_scan_backward, one, maybe, one, one, one, maybe);
  module.def("selective_scan_backward_shape", selective_scan_backward_shape, one, maybe, one);
}

}  // namespace sylvite::python
