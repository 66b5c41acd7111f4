// Passes that add prefetches which Halide's own directive cannot place. The CPU schedules add them.
#pragma once

#include <Halide.h>

namespace sylvite::generators {

// Wherever a loop loads vectors from table(..., indices(j)), prefetches the same columns of
// table(..., indices(j + distance)). Halide's own prefetch() cannot follow an index: it fetches
// the whole table.
void prefetch_gathered_rows(Halide::Pipeline& pipeline, const Halide::OutputImageParam& table,
                            const Halide::OutputImageParam& indices, int distance);

// Prefetches `distance` elements beyond each vector that is read from the buffer or written to it.
// For more streams, or shorter ones, than a processor follows by itself.
void prefetch_streams(Halide::Pipeline& pipeline, const Halide::OutputImageParam& buffer,
                      const Halide::Expr& distance);

}  // namespace sylvite::generators
