// The kernels that the build has made from tuning results. Each tuning candidate compiles this
// header, so it includes little.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/dispatch/kernel_info.h"

namespace sylvite::runtime {

inline constexpr std::int64_t kEndOfShape = -1;

enum class TunedOperator : std::uint8_t { embedding_bag, logcumsumexp, matmul };

// One table holds every operator's, so the variant and the form are their enums' numbers.
struct TunedKernel : KernelInfo<std::uint8_t, std::uint8_t> {
  TunedOperator operation;
  DType operand;
  std::span<const std::int64_t> call;  // Each shape and kEndOfShape, and then the options.
  bool autoscheduled;                  // It may then refuse sizes that it was not made for.
  void (*entry)();                     // Has the signature of the operator's other kernels.
};

// cmake/Tunings.cmake writes the definition.
extern "C" void list_tuned_kernels(std::span<const TunedKernel>& kernels);

}  // namespace sylvite::runtime
