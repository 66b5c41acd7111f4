// Copies are off the main paths on CUDA, so this is plain.
#include "generators/convert.h"

#include "generators/elementwise.h"

namespace sylvite::generators {

void schedule_cuda(Convert& s) { schedule_cuda_elementwise(s.converted); }

}  // namespace sylvite::generators
