#include "generators/product/matmul_totals.h"

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

void schedule_cuda_totals(Halide::Func totals) { one_thread_each(totals.update(), totals.args()); }

}  // namespace sylvite::generators
