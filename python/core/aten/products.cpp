// Kernels for ATen's products and its scan. They take the operators' own arguments, and return None
// for a call that PyTorch does better, or refuses.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "python/core/aten/aten.h"
#include "python/core/torch_calls.h"

namespace sylvite::python {

using namespace nb::literals;

namespace {

// For one type, the fewest multiplications that Sylvite takes a call for: in all of it and, unless
// they are thin, in each of its matrices.
using Threshold = std::array<double, 2>;
using Thresholds = std::array<Threshold, 4>;  // For f16, bf16, f32 and f64.

// What else a call does. PyTorch's copy of a broadcast operand is worth avoiding at any shape, and
// beside a short sum or a few columns our pass that adds is not.
enum class Besides : std::uint8_t { nothing, broadcasts, adds };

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
        (RankA == 3 && a.shape[0] != b.shape[0]) || !pays(a, b) ||
        sylvite_matmul_shape(&a, &b, &shape, nullptr) != SYLVITE_OK) {
      return nb::none();
    }
    return unless_refused([&] { return multiply(shape, input, a, b, out); });
  }

  nb::object addmm(nb::handle addend, nb::handle input, nb::handle other, nb::handle beta,
                   nb::handle alpha, nb::handle out) const {
    sylvite_tensor c, a, b;
    if (!beta.is_none() || !alpha.is_none() || !read(input, a) || !read(other, b) || a.ndim != 2 ||
        b.ndim != 2 || !pays(a, b, Besides::adds) || !read(addend, c) || b.strides == nullptr) {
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
           pays(a, b, Besides::broadcasts) &&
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

  [[nodiscard]] bool scan_needs_gradient(nb::handle input, nb::handle /*dim*/) const {
    sylvite_tensor x;
    return read(input, x) && x.dtype.code != SYLVITE_COMPLEX && x.ndim <= SYLVITE_MAX_RANK &&
           !tensors_.describe(input, x) && !tensors_.calls_are_intercepted();
  }

 private:
  bool read(nb::handle object, sylvite_tensor& tensor) const {
    return tensors_.is_ordinary(object, tensor) && !tensors_.has_names(object);
  }

  // The ranks are at least 1.
  [[nodiscard]] bool pays(const sylvite_tensor& a, const sylvite_tensor& b,
                          Besides besides = Besides::nothing) const {
    constexpr double kThin = 16;
    const auto [code, bits, lanes] = a.dtype;
    const bool is_float = code == SYLVITE_BFLOAT || (code == SYLVITE_FLOAT && bits >= 16);
    if (!is_float || !same_device(a, b)) return false;
    const auto [in_call, in_matrix] = thresholds_.at(code == SYLVITE_BFLOAT ? 1
                                                     : bits == 16           ? 0
                                                                            : 1 + bits / 32);
    const auto rows = static_cast<double>(a.ndim > 1 ? a.shape[a.ndim - 2] : 1);
    const auto columns = static_cast<double>(b.ndim > 1 ? b.shape[b.ndim - 1] : 1);
    const auto depth = static_cast<double>(a.shape[a.ndim - 1]);
    if (std::max(elements_of(a) * columns, elements_of(b) * rows) < in_call) return false;
    if (in_matrix == 0 || besides == Besides::broadcasts || rows <= kThin) return true;
    if (std::min(depth, columns) <= kThin) return besides != Besides::adds;
    return rows * depth * columns >= in_matrix;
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
      .def("scan_needs_gradient", &AtenProducts::scan_needs_gradient);
}

}  // namespace sylvite::python
