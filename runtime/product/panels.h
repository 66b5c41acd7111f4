// Just before a `packed` kernel runs, its thread copies its part of b into panels, in scratch.
// generators/product/panels.h describes their layout.
#pragma once

#include "runtime/product/matmul_blocks.h"

namespace sylvite::runtime {

// Whether the kernel can take b's own memory for its whole panels, and loses nothing by that.
bool can_serve_as_panels(const ProductKernelInfo& kernel, const Loop<3>& n, const Loop<3>& m,
                         const Loop<3>& k, MatmulOperand b);
// And whether all the block's panels are whole.
bool needs_no_packing(const ProductKernelInfo& kernel, const MatmulBlock& block);

// Of one matrix's panels.
std::int64_t panel_bytes(const ProductKernelInfo& kernel, std::int64_t columns, std::int64_t depth);

class Panels {
 public:
  // A matrix that the batch shares is packed once.
  Panels(Worker& worker, const ProductKernelInfo& kernel, Elements b, const MatmulBlock& block);

  halide_buffer_t* buffer() { return buffer_; }

 private:
  Lease storage_;
  KernelBuffer buffer_;
};

}  // namespace sylvite::runtime
