// Only weights and the oddest layouts are copied on CUDA, so this is as plain as can be.
#include "generators/convert.h"

#include "generators/elementwise.h"

namespace sylvite::generators {

void schedule_cuda(Convert& s) { schedule_cuda_elementwise(s.converted); }

}  // namespace sylvite::generators
