// A strip of sums stays in the first-level cache while each term's row streams past it. Inputs that
// are not contiguous along x are taken one sum at a time, since their terms may well be.
#include "generators/recurrence/sum_products.h"

#include "protocol/recurrence.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(SumProducts& s, const Expr& in_vectors, const Expr& task_strips, int lanes) {
  const Var strip("strip"), task("task");
  Stage store = s.output.update();
  store.split(s.x, strip, s.x, protocol::kSumsInStrip, TailStrategy::GuardWithIf)
      .fuse(strip, s.y, strip)
      .fuse(strip, s.z, strip)
      .split(strip, task, strip, task_strips, TailStrategy::GuardWithIf)
      .parallel(task);
  store.specialize(s.output.output_buffer().dim(0).stride() == 1)
      .vectorize(s.x, lanes, TailStrategy::GuardWithIf);

  s.sum.compute_at(s.output, strip)
      .bound_storage(s.x, protocol::kSumsInStrip + lanes)
      .store_in(MemoryType::Stack)
      .vectorize(s.x, lanes, TailStrategy::RoundUp);
  s.sum.update()
      .specialize(in_vectors)
      .reorder(s.x, s.each_term)
      .vectorize(s.x, lanes, TailStrategy::GuardWithIf);
}

}  // namespace sylvite::generators
