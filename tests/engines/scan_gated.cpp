// The generators of the kernels that scan_driver_test.cpp runs.
#include <string>

#include "generators/scan/scan_generator.h"
#include "scan_recurrence_form.h"

namespace sylvite::generators {
namespace {

ScanForm gated(const std::string& /*name*/, Halide::Type type) {
  ScanForm form = recurrence(type);
  form.description = &protocol::kGatedRecurrence;
  form.value = [](const Fields& sum, const Fields& element) {
    return Fields{sum[0] * element[2] + element[3]};
  };
  return form;
}

}  // namespace
}  // namespace sylvite::generators

SYLVITE_REGISTER_SCAN(sylvite::generators::gated, gated_)
