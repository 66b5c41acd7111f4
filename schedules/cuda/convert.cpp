// Copies are off the main paths on CUDA, so this is plain.
#include "generators/common/convert.h"

#include "generators/common/elementwise.h"

namespace sylvite::generators {

void schedule_cuda(Convert& s) { schedule_cuda_elementwise(s.converted); }

}  // namespace sylvite::generators
