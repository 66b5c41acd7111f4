// One thread takes each sum. The runtime keeps them short, and lays them out for coalesced loads.
#include "generators/recurrence/sum_products.h"

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

void schedule_cuda(SumProducts& s) {
  // If z were fused too, Halide could not tell that a thread has only one sum.
  const Halide::VarOrRVar thread = one_thread_each(s.output.update(), {s.x, s.y});
  s.output.update().gpu_blocks(s.z);
  for (const Halide::Var& dimension : s.sum.args()) s.sum.bound_extent(dimension, 1);
  s.sum.compute_at(s.output, thread.var).store_in(Halide::MemoryType::Register);
}

}  // namespace sylvite::generators
