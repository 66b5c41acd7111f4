// The short way from sylvite.torch to the C API, for calls that nothing in PyTorch is watching.
#pragma once

#include <nanobind/nanobind.h>

namespace sylvite::python {

void define_eager(nanobind::module_& module);
void define_eager_training(nanobind::module_& module);
void define_small_products(nanobind::module_& module);

}  // namespace sylvite::python
