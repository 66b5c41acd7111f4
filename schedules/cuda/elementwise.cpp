#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

void schedule_cuda_elementwise(Halide::Func func) { one_thread_each(func, func.args()); }

}  // namespace sylvite::generators
