// Fits a product to the CPU: which way round to take it, which kernel, and what to copy first. That
// sets the order of additions, so it does not know the thread count.
#pragma once

#include <cstdint>

#include "runtime/dispatch/kernel.h"
#include "runtime/product/matmul_plan.h"
#include "tables/matmul.h"

namespace sylvite::runtime {

using MatmulKernel = decltype(matmul_kernels)::value_type;

// Where a kernel leaves its sums.
enum class SumsGo : std::uint8_t {
  to_output,        // It is wide, so partial sums can wait there too.
  rounded,          // To a 16-bit output, with the last slice of k. Partial sums wait in scratch.
  through_scratch,  // The kernel cannot address the output, and a copy follows it.
};

struct MatmulMethod {
  MatmulKernel kernel;
  bool transposed;
  bool a_through_scratch;
  SumsGo sums_go;
  std::int64_t depth;          // How much of k one call of the kernel takes.
  bool autoscheduled = false;  // Such a kernel reads b as it is, and uses the threads itself.
  // For a packed kernel, the one that takes the columns after its last whole panel, in a call of
  // their own. It may be narrower. Both add in the same order.
  const MatmulKernel* edge = nullptr;
  double cycles = 0;  // A rough count, for one term of the plan's sums.

  // The rest of the method is about the plan in this form.
  [[nodiscard]] MatmulPlan arranged(const MatmulPlan& plan) const {
    if (kernel.variant == ProductMethod::batched) return plan.batched();
    return transposed ? plan.transposed() : plan;
  }
};

// In which a kernel takes a. It is widened for those that broadcast each element many times.
inline DType type_of_a(const ProductKernelInfo& kernel) {
  const bool broadcasts =
      kernel.form == Grouping::plain &&
      (kernel.variant == ProductMethod::packed || kernel.variant == ProductMethod::streaming);
  return broadcasts && kernel.input.bits == 16 ? f32 : kernel.input;
}

// The plan's tuned kernel if that suits, or else the one that a rough count of cycles favours.
MatmulMethod choose_method(const MatmulPlan& plan, Isa isa);

}  // namespace sylvite::runtime
