// Only weights and the oddest layouts are copied on CUDA, so this is as plain as can be.
#include "generators/convert.h"

#include "schedules/cuda/elementwise.h"

namespace sylvite::generators {

void schedule_cuda(Convert& s) { one_thread_each(s.converted); }

}  // namespace sylvite::generators
