// Between its checks and its plan, an operator asks here whether the build has a kernel that was
// tuned for the call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "runtime/core/error.h"
#include "runtime/core/shape.h"
#include "runtime/core/small_vector.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/dispatch/tuned_kernel.h"

namespace sylvite::runtime {

// See TunedKernel::call.
class CallKey : public SmallVector<std::int64_t, 2 * SYLVITE_MAX_RANK + 4> {
 public:
  void add_shape(const Sizes& sizes) {
    for (const std::int64_t size : sizes) push_back(size);
    push_back(kEndOfShape);
  }
  void add_flag(bool is_set) {
    if (is_set) push_back(1);
  }
};

// Calls run(kernel), with null if no kernel was tuned for the call that describe(key) spells out.
// `run` may be called twice, so it must not read what it writes.
template <class Describe, class Run>
void with_tuned_kernel(TunedOperator operation, Target target, DType operand, Describe describe,
                       Run run) {
  std::span<const TunedKernel> kernels;
  list_tuned_kernels(kernels);
  target.isa = tuned_as(target.isa);
  CallKey key;
  for (const TunedKernel& kernel : kernels) {
    if (kernel.target != target || kernel.operand != operand || kernel.operation != operation)
      continue;
    if (key.empty()) describe(key);
    if (!std::ranges::equal(kernel.call, key)) continue;
    try {
      return run(&kernel);
    } catch (const KernelRefusal&) {
      if (!kernel.autoscheduled) throw;
    }
  }
  run(nullptr);
}

// As a row of the table whose rows are `Row`.
template <class Row>
Row as_row(const TunedKernel& kernel) {
  const typename Row::Key key{static_cast<decltype(Row::variant)>(kernel.variant),
                              static_cast<decltype(Row::form)>(kernel.form), kernel.input,
                              kernel.output};
  return {
      {key, kernel.target, kernel.tile_rows, kernel.tile_vectors, kernel.vector_bytes, kernel.name},
      reinterpret_cast<decltype(Row::run)>(kernel.entry)};
}

}  // namespace sylvite::runtime
