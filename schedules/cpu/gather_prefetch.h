#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Wherever a loop loads vectors from table(..., indices(j)), prefetches the same columns of
// table(..., indices(j + distance)). Halide's own prefetch() cannot follow an index: it fetches
// the whole table. Fails the build if there is no such loop.
void prefetch_gathered_rows(Halide::Pipeline& pipeline, const Halide::OutputImageParam& table,
                            const Halide::OutputImageParam& indices, int distance);

}  // namespace sylvite::generators
