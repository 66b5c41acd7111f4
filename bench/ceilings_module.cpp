// Lets the comparison with peers measure the ceilings in its own run.
#include <nanobind/nanobind.h>

#include "ceilings.h"

NB_MODULE(sylvite_ceilings, module) {
  module.def("fma_peak_f32", sylvite::bench::fma_peak_f32);
  module.def("fma_peak_f64", sylvite::bench::fma_peak_f64);
  module.def("read_bandwidth", sylvite::bench::read_bandwidth);
  module.def("copy_bandwidth", sylvite::bench::copy_bandwidth);
}
