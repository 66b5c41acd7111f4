// What the Python package calls: the C API's operators and shape functions, one for one.
#pragma once

#include <nanobind/nanobind.h>

namespace sylvite::python {

void define_bags(nanobind::module_& module);
void define_layers(nanobind::module_& module);
void define_recurrences(nanobind::module_& module);
void define_scans_and_products(nanobind::module_& module);
void define_updates(nanobind::module_& module);

}  // namespace sylvite::python
