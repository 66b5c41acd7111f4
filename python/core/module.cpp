// sylvite._core, the private module under the Python package.
#include <sylvite/sylvite.h>

#include <nanobind/nanobind.h>
#include <sylvite/sylvite.hpp>

#include <exception>

#include "python/core/array.h"
#include "python/core/aten/aten.h"
#include "python/core/eager.h"
#include "python/core/operators.h"
#include "python/core/runner.h"
#include "python/core/torch_runner.h"

namespace {

namespace nb = nanobind;

const char* exception_name(sylvite_status status) {
  switch (status) {
    case SYLVITE_INVALID_ARGUMENT:
      return "InvalidArgumentError";
    case SYLVITE_INDEX_OUT_OF_RANGE:
      return "IndexOutOfRangeError";
    case SYLVITE_UNSUPPORTED:
      return "UnsupportedError";
    case SYLVITE_OUT_OF_MEMORY:
      return "OutOfMemoryError";
    default:
      return nullptr;
  }
}

// `errors` is the module sylvite._errors.
void translate_error(const std::exception_ptr& exception, void* errors) {
  try {
    std::rethrow_exception(exception);
  } catch (const sylvite::Error& error) {
    const char* const name = exception_name(error.status());
    const nb::object type = name != nullptr ? nb::getattr(static_cast<PyObject*>(errors), name)
                                            : nb::borrow(PyExc_RuntimeError);
    PyErr_SetString(type.ptr(), error.what());
  }
}

}  // namespace

NB_MODULE(_core, module) {
  using namespace sylvite::python;
  module.attr("__version__") = sylvite_version();
  nb::register_exception_translator(translate_error,
                                    nb::module_::import_("sylvite._errors").release().ptr());
  nb::set_leak_warnings(false);  // PyTorch's dispatcher keeps our kernels past the interpreter.
  define_arrays(module);
  define_runners(module);
  define_torch_runner(module);
  define_bags(module);
  define_layers(module);
  define_recurrences(module);
  define_scans_and_products(module);
  define_updates(module);
  define_eager(module);
  define_eager_training(module);
  define_small_products(module);
  define_aten_bags(module);
  define_aten_products(module);
  define_takeover(module);
  define_native_library(module);
}
