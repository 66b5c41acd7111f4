// On CUDA, the gradients of several tables are one gradient: that of a table with all their rows.
// These pipelines lead into its sort, and from its sorted keys to each table's own outputs.
#pragma once

#include <Halide.h>

#include <vector>

namespace sylvite::generators {

// One thread for each point of `func`, which makes each of the searches once.
void schedule_cuda_searches(Halide::Func func, const std::vector<Halide::Func>& searches);

// One thread for each point of `each`, which the update of `scattered` runs over. No two points
// store to one place.
void schedule_cuda_scatter(Halide::Func scattered, const Halide::RDom& each);

}  // namespace sylvite::generators
