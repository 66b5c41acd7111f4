// sylvite._core, the private module under the Python package.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <sylvite/sylvite.hpp>

#include <exception>

#include "python/core/array.h"
#include "python/core/eager.h"
#include "python/core/operators.h"
#include "python/core/runner.h"
#include "python/core/torch_runner.h"

namespace {

PyObject* exception_type(sylvite_status status) {
  switch (status) {
    case SYLVITE_INVALID_ARGUMENT:
      return PyExc_ValueError;
    case SYLVITE_INDEX_OUT_OF_RANGE:
      return PyExc_IndexError;
    case SYLVITE_UNSUPPORTED:
      return PyExc_TypeError;
    case SYLVITE_OUT_OF_MEMORY:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

void translate_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const sylvite::Error& error) {
    PyErr_SetString(exception_type(error.status()), error.what());
  }
}

}  // namespace

NB_MODULE(_core, module) {
  using namespace sylvite::python;
  module.attr("__version__") = sylvite_version();
  nb::register_exception_translator(translate_error);
  nb::set_leak_warnings(false);  // PyTorch's dispatcher keeps our kernels past the interpreter.
  define_arrays(module);
  define_runners(module);
  define_torch_runner(module);
  define_bags(module);
  define_scans_and_products(module);
  define_eager(module);
}
