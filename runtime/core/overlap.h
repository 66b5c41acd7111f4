// The last of a call's checks: no output may share memory with itself, another output or an input.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "runtime/core/tensor.h"

namespace sylvite::runtime {

// The addresses of the lowest and highest bytes of a tensor that has elements.
struct ByteRange {
  std::int64_t first;
  std::int64_t last;
};
ByteRange byte_range(const Tensor& tensor);

// Throws if an output overlaps itself, another output or an input. Slices of one dense array are
// judged exactly; layouts that interleave more strangely may be refused though they are disjoint.
void check_disjoint(std::initializer_list<MaybeTensor> outputs,
                    std::initializer_list<MaybeTensor> inputs);

// Whether an operator that may work in place is asked to. The two have the same type.
inline bool is_exactly(const Tensor& output, const Tensor& input) {
  return output.data == input.data && output.sizes == input.sizes &&
         output.strides == input.strides;
}

}  // namespace sylvite::runtime
