// Kernels for ATen's products and its scan. They take the operators' own arguments, and return None
// for a call that PyTorch does better, or refuses.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "python/core/aten/aten.h"
#include "python/core/aten/thresholds.h"
#include "python/core/torch_calls.h"

namespace sylvite::python {

using namespace nb::literals;

namespace {

class AtenProducts : public TorchCalls {
 public:
  AtenProducts(TorchRunner& runner, nb::handle internals, nb::object allows_tf32,
               const Thresholds& thresholds)
      : TorchCalls(runner, internals, std::move(allows_tf32)), thresholds_(thresholds) {}

  // dot, mv, mm and bmm, none of which broadcasts.
  template <int RankA, int RankB>
  nb::object product(nb::handle input, nb::handle other, nb::handle out) const {
    sylvite_tensor a, b;
    sylvite_shape shape;
    if (!read(input, a) || !read(other, b) || a.ndim != RankA || b.ndim != RankB ||
        (RankA == 3 && a.shape[0] != b.shape[0]) || !pays(thresholds_, a, b) ||
        sylvite_matmul_shape(&a, &b, &shape, nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    return unless_refused([&] { return multiply(shape, input, a, b, out); });
  }

  nb::object addmm(nb::handle addend, nb::handle input, nb::handle other, nb::handle beta,
                   nb::handle alpha, nb::handle out) const {
    sylvite_tensor c, a, b;
    if (!beta.is_none() || !alpha.is_none() || !read(input, a) || !read(other, b) || a.ndim != 2 ||
        b.ndim != 2 || !pays(thresholds_, a, b, Besides::adds) || !read(addend, c) ||
        b.strides == nullptr) {
      return nb::none();
    }
    const std::array sizes = {b.shape[1], b.shape[0]}, strides = {b.strides[1], b.strides[0]};
    sylvite_tensor weight = b;
    weight.shape = sizes.data();
    weight.strides = strides.data();
    const bool is_bias = c.ndim == 1 && c.shape[0] == sizes[0];
    const sylvite_linear_options options = {sizeof options, is_bias ? &c : nullptr,
                                            is_bias ? nullptr : &c, SYLVITE_ACTIVATION_NONE,
                                            allows_tf32(a)};
    sylvite_shape shape;
    if (sylvite_linear_shape(&a, &weight, &shape, &options) != SYLVITE_OK) return nb::none();
    return unless_refused([&] {
      return compute(shape, input, a, out, is_tiny(a) && is_tiny(b),
                     [&](sylvite_context* context, const sylvite_tensor* result) {
                       return sylvite_linear(context, &a, &weight, result, &options);
                     });
    });
  }

  // Whether aten::matmul would expand an operand, which for the most part means a copy.
  [[nodiscard]] bool would_expand(nb::handle input, nb::handle other) const {
    sylvite_tensor a, b;
    sylvite_shape shape;
    return read(input, a) && a.ndim > 2 && read(other, b) && b.ndim > 2 &&
           !std::ranges::equal(std::span(a.shape, a.ndim - 2), std::span(b.shape, b.ndim - 2)) &&
           pays(thresholds_, a, b, Besides::broadcasts) &&
           sylvite_matmul_shape(&a, &b, &shape, nullptr) == SYLVITE_OK &&
           !tensors_.calls_are_intercepted();
  }

  // Of operands that passed that, unless one needs a gradient.
  [[nodiscard]] nb::object broadcast_product(nb::handle input, nb::handle other) const {
    sylvite_tensor a, b;
    sylvite_shape shape;
    if (!tensors_.describe(input, a) || !tensors_.describe(other, b) ||
        sylvite_matmul_shape(&a, &b, &shape, nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    return unless_refused([&] { return multiply(shape, input, a, b, nb::none()); });
  }

  nb::object logcumsumexp(nb::handle input, nb::handle dim, nb::handle out) const {
    sylvite_tensor x;
    if (!read(input, x)) return nb::none();
    return unless_refused(
        [&] { return scan(input, x, dim, {sizeof(sylvite_logcumsumexp_options)}, out); });
  }

  // For a real input that needs a gradient. `record` puts the scan in autograd's graph.
  nb::object recorded_scan(nb::handle record, nb::handle input, nb::handle dim) const {
    sylvite_tensor x;
    if (tensors_.calls_are_intercepted() || !read(input, x) || !tensors_.needs_gradient(input) ||
        x.dtype.code == SYLVITE_COMPLEX) {
      return nb::none();
    }
    const nb::object y = scan(input, x, dim, {sizeof(sylvite_logcumsumexp_options)}, nb::none());
    return y.is_none() ? nb::none() : record(input, nb::make_tuple(dim, y));
  }

 private:
  bool read(nb::handle object, sylvite_tensor& tensor) const {
    return tensors_.is_ordinary(object, tensor) && !tensors_.has_names(object);
  }

  // PyTorch has rules of its own for an `out` that overlaps.
  template <class Call>
  static nb::object unless_refused(const Call& call) try {
    return call();
  } catch (const Error& error) {
    if (error.status() != SYLVITE_INVALID_ARGUMENT) throw;
    return nb::none();
  }

  Thresholds thresholds_;
};

}  // namespace

void define_aten_products(nb::module_& module) {
  const nb::arg any;
  const auto out = "out"_a = nb::none();
  nb::class_<AtenProducts>(module, "AtenProducts")
      .def(nb::init<TorchRunner&, nb::handle, nb::object, const Thresholds&>(),
           nb::keep_alive<1, 2>())
      .def("dot", &AtenProducts::product<1, 1>, any, any, out)
      .def("mv", &AtenProducts::product<2, 1>, any, any, out)
      .def("mm", &AtenProducts::product<2, 2>, any, any, out)
      .def("bmm", &AtenProducts::product<3, 3>, any, any, out)
      // PyTorch leaves out the arguments that have their defaults.
      .def("addmm", &AtenProducts::addmm, any, any, any, "beta"_a = nb::none(),
           "alpha"_a = nb::none(), out)
      .def("would_expand", &AtenProducts::would_expand)
      .def("broadcast_product", &AtenProducts::broadcast_product)
      .def("logcumsumexp", &AtenProducts::logcumsumexp, any, any, out)
      .def("recorded_scan", &AtenProducts::recorded_scan);
  // The forward pass of `record`'s node. In Python it would have to be hidden from the compiler.
  module.def("keep_scan", [](nb::handle node, nb::handle input, const nb::tuple& dim_and_result) {
    node.attr("save_for_backward")(input);
    node.attr("dim") = dim_and_result[0];
    return nb::object(dim_and_result[1]);
  });
}

}  // namespace sylvite::python
