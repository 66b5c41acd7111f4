// Sylvite as the kernel of PyTorch's own operators, for sylvite.torch.accelerate.
#pragma once

#include <nanobind/nanobind.h>

namespace sylvite::python {

void define_aten_bags(nanobind::module_& module);
void define_aten_products(nanobind::module_& module);
void define_native_library(nanobind::module_& module);
void define_takeover(nanobind::module_& module);

}  // namespace sylvite::python
