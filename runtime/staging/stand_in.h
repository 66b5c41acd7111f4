// When a plan has a tensor that its kernel cannot address, the run copies it to or from scratch
// here.
#pragma once

#include <optional>

#include "runtime/core/layout.h"
#include "runtime/staging/convert.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// Dense scratch that stands in for a tensor which a kernel cannot address. It has the tensor's
// unexpanded size, and 16-bit floats become f32 unless a type is given.
class StandIn {
 public:
  enum class For : bool { input, output };

  // Points `elements`, and stride `t` of each loop, at the scratch, which is contiguous along the
  // first loop. An input is copied in. Along the first `expanded` loops a stride of 0 is not kept.
  template <int N>
  StandIn(Worker& worker, For role, Elements& elements, int t, const LoopPointers<N>& loops,
          std::optional<DType> type = {}, int expanded = 1)
      : original_(elements),
        scratch_(worker.scratch, type.value_or(elements.type.bits == 16 ? f32 : elements.type),
                 lay_out(t, loops, expanded)) {
    elements = scratch_;
    if (role == For::input) convert(worker, original_, scratch_, copy_);
  }

  void write_back(Worker& worker, Overflow overflow = Overflow::to_infinity) const {
    Loops<2> back = copy_;
    for (Loop<2>& loop : back) std::swap(loop.strides[0], loop.strides[1]);
    convert(worker, scratch_, original_, back, overflow);
  }

 private:
  template <int N>
  std::int64_t lay_out(int t, const LoopPointers<N>& loops, int expanded) {
    std::int64_t count = 1;
    for (int d = 0; d < loops.size(); ++d) {
      Loop<N>* const loop = loops[d];
      const std::int64_t stride = loop->strides[t];
      if (stride == 0 && d >= expanded) continue;
      copy_.push_back({loop->extent, {stride, count}});
      loop->strides[t] = count;
      count *= loop->extent;
    }
    return count;
  }

  Elements original_;
  Loops<2> copy_;
  Lease scratch_;
};

}  // namespace sylvite::runtime
