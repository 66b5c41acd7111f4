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

using CpuValues = ScanGenerator<gated, true>;
using CpuSums = ScanGenerator<gated, false>;
using CudaValues = BlockedScanGenerator<gated, true>;
using CudaSums = BlockedScanGenerator<gated, false>;

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::CpuValues, gated_scan)
HALIDE_REGISTER_GENERATOR(sylvite::generators::CpuSums, gated_scan_sums)
HALIDE_REGISTER_GENERATOR(sylvite::generators::CudaValues, gated_blocked_scan)
HALIDE_REGISTER_GENERATOR(sylvite::generators::CudaSums, gated_blocked_scan_sums)
