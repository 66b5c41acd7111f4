// Hands a small product to PyTorch's own operator, before anything else is spent on it.
// sylvite/torch/_small_products.py makes the same choice for the compiler.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>

#include <algorithm>
#include <utility>

#include "python/core/eager.h"
#include "python/core/torch_calls.h"

namespace sylvite::python {

namespace {

// 0 for operands that do not fit together, or of which one has to be stretched along a batch
// dimension that both have.
double multiplications(const sylvite_tensor& a, const sylvite_tensor& b) {
  if (a.ndim == 0 || b.ndim == 0 || a.shape[a.ndim - 1] != b.shape[std::max(b.ndim - 2, 0)]) {
    return 0;
  }
  for (int from_end = 3; from_end <= std::min(a.ndim, b.ndim); ++from_end) {
    if (a.shape[a.ndim - from_end] != b.shape[b.ndim - from_end]) return 0;
  }
  const auto rows = static_cast<double>(a.ndim > 1 ? a.shape[a.ndim - 2] : 1);
  const auto columns = static_cast<double>(b.ndim > 1 ? b.shape[b.ndim - 1] : 1);
  return a.ndim > b.ndim ? elements_of(a) * columns : elements_of(b) * rows;
}

class SmallProducts {
 public:
  SmallProducts(TorchRunner& runner, nb::handle internals, nb::object mm, nb::object matmul,
                nb::object with_dense_gradient, double limit)
      : tensors_(runner, internals),
        mm_(std::move(mm)),
        matmul_(std::move(matmul)),
        with_dense_gradient_(std::move(with_dense_gradient)),
        limit_(limit) {}

  // None for any other call, and for one that a mode or a transform has to see.
  [[nodiscard]] nb::object multiply(nb::handle input, nb::handle other) const {
    sylvite_tensor a, b;
    if (tensors_.calls_are_intercepted() || !tensors_.outline(input, a) ||
        !tensors_.outline(other, b) || a.dtype.code != SYLVITE_FLOAT || a.dtype.bits < 32 ||
        !same_type(a.dtype, b.dtype) || a.device.type != SYLVITE_DEVICE_CPU || !same_device(a, b)) {
      return nb::none();
    }
    const double work = multiplications(a, b);
    if (work == 0 || work >= limit_ || !TorchTensors::has_memory(input, a) ||
        !TorchTensors::has_memory(other, b)) {
      return nb::none();
    }
    const nb::handle pytorchs = a.ndim == 2 && b.ndim == 2 ? mm_ : matmul_;
    PyObject* const result =
        PyObject_CallFunctionObjArgs(pytorchs.ptr(), input.ptr(), other.ptr(), nullptr);
    if (result == nullptr) throw nb::python_error();
    nb::object product = nb::steal(result);
    // A matrix may serve as the table of a sparse lookup, whose gradient PyTorch's node refuses.
    const bool is_guarded = a.ndim + b.ndim == 4 && product.attr(requires_grad_).is(Py_True);
    return is_guarded ? with_dense_gradient_(product) : product;
  }

 private:
  nb::object requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
  TorchTensors tensors_;
  nb::object mm_, matmul_, with_dense_gradient_;
  double limit_;
};

}  // namespace

void define_small_products(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<SmallProducts>(module, "SmallProducts")
      .def(nb::init<TorchRunner&, nb::handle, nb::object, nb::object, nb::object, double>(),
           nb::keep_alive<1, 2>())
      .def("multiply", &SmallProducts::multiply, any, any);
}

}  // namespace sylvite::python
