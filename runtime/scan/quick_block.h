// How logcumsumexp's fast path on the CPU hands a block of one tensor to its kernels.
#pragma once

#include <cstdlib>

#include "runtime/dispatch/kernel_buffer.h"
#include "runtime/scan/scan_block.h"
#include "runtime/staging/convert.h"

namespace sylvite::runtime {

class QuickBlock {
 public:
  // Tensor `t` of the block. An input that is not contiguous in that layout is copied.
  template <int N>
  QuickBlock(Worker& worker, const ScanBlock<N>& block, int t, ScanJob layout)
      : first_(block.tensors[t]),
        inner_(along(layout == ScanJob::rows ? block.steps : block.lanes, t)),
        outer_(along(layout == ScanJob::rows ? block.lanes : block.steps, t)),
        copy_(worker.scratch, first_.type,
              is_addressable(layout) ? 0 : inner_.extent * outer_.extent) {
    if (copy_.data != nullptr) {
      convert(
          worker, first_, copy_,
          {{inner_.extent, {inner_.stride, 1}}, {outer_.extent, {outer_.stride, inner_.extent}}});
      first_ = copy_;
      inner_.stride = 1;
      outer_.stride = inner_.extent;
    }
  }

  // Whether the scan runs against the order of buffer().
  [[nodiscard]] bool backwards() const { return inner_.stride < 0; }
  [[nodiscard]] bool is_copy() const { return copy_.data != nullptr; }
  [[nodiscard]] KernelBuffer buffer() const {
    return {backwards() ? first_ + (1 - inner_.extent) : first_, {{inner_.extent, 1}, outer_}};
  }

 private:
  template <int N>
  static Axis along(const Loop<N>& loop, int t) {
    return {loop.extent, loop.strides[t]};
  }
  [[nodiscard]] bool is_addressable(ScanJob layout) const {
    return (inner_.stride == 1 || (inner_.stride == -1 && layout == ScanJob::rows)) &&
           std::abs(outer_.stride) <= kMaxExtent;
  }

  Elements first_;
  Axis inner_, outer_;
  Lease copy_;
};

// For the one number that a survey gives.
inline KernelBuffer verdict_buffer(std::int32_t& verdict) {
  return {{reinterpret_cast<std::byte*>(&verdict), i32}, {}};
}

// x86-64 without AVX2 has only the general kernels.
inline bool has_quick_scans(Target target) { return has_fma(target.isa); }

}  // namespace sylvite::runtime
