// The kernels that the build has made from tuning results. Each tuning candidate compiles this
// header, so it includes little.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/kernel_info.h"

namespace sylvite::runtime {

inline constexpr std::int64_t kEndOfShape = -1;

struct TunedKernel : KernelInfo {
  std::string_view operation;
  DType operand;
  std::span<const std::int64_t> call;  // Each shape and kEndOfShape, and then the options.
  bool autoscheduled;                  // It may then refuse sizes that it was not made for.
  void (*entry)();                     // Has the signature of the operator's other kernels.
};

// cmake/Tunings.cmake writes the definition.
extern "C" void list_tuned_kernels(std::span<const TunedKernel>& kernels);

}  // namespace sylvite::runtime
