// Passes that add prefetches which Halide's own directive cannot place. The CPU schedules add them.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>
#include <vector>

namespace sylvite::generators {

// The rows of `table` that `indices` names. Halide's own prefetch() cannot follow an index: it
// fetches the whole table.
struct GatheredRows {
  std::string variable;  // Of the loops that step through the indices.
  Halide::OutputImageParam table, indices;
  int distance;  // In indices. So many may be read past the last, as protocol/bag.h allows.
};

// Wherever such a loop loads from table(..., indices(j)), prefetches the same columns of
// table(..., indices(j + distance)). If the loads are in a loop inside it, a step is taken to read
// several rows side by side, and prefetches those of the next step.
void prefetch_gathered_rows(Halide::Pipeline& pipeline, const GatheredRows& rows);

// For a loop each step of which reads one whole, contiguous row, in whatever way.
void prefetch_whole_rows(Halide::Pipeline& pipeline, const GatheredRows& rows);

// For a loop over `variable`, each step of which walks the same `count` rows of `buffer` from their
// start, in a loop of its own. Step i prefetches line i of each of the rows that follow those.
void prefetch_next_rows(Halide::Pipeline& pipeline, const std::string& variable,
                        const Halide::OutputImageParam& buffer, int count);

// For a loop over `variable`, with innermost loops that read `buffer`. Each step of those
// prefetches into the second-level cache, at some distances from its first load, which depend on
// the variable and on the step.
using Distances = std::function<std::vector<Halide::Expr>(const Halide::Expr& variable,
                                                          const Halide::Expr& step)>;
void prefetch_at_each_step(Halide::Pipeline& pipeline, const std::string& variable,
                           const Halide::OutputImageParam& buffer, const Distances& distances);

// Prefetches `distance` elements beyond each vector that is read from the buffer or written to it.
// For more streams, or shorter ones, than a processor follows by itself.
void prefetch_streams(Halide::Pipeline& pipeline, const Halide::OutputImageParam& buffer,
                      const Halide::Expr& distance);

}  // namespace sylvite::generators
