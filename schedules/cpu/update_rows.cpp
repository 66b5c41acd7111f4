// The rows are scattered over a large table, so each is fetched some entries before its turn.
#include "generators/rows/update_rows.h"

#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

void schedule_cpu(RowStep& s, int lanes, const OutputImageParam& rows,
                  const OutputImageParam& values, Pipeline pipeline) {
  constexpr int kPrefetchDistance = 8;
  const RVar entry("each_entry"), vector("vector"), lane("lane");
  const std::vector<OutputImageParam> buffers = s.state.output_buffers();
  Expr is_dense = values.dim(0).stride() == 1;
  for (std::size_t i = 0; i < s.read.size(); ++i) {
    is_dense = is_dense && s.read[i].dim(0).stride() == 1 && buffers[i].dim(0).stride() == 1;
    prefetch_whole_rows(pipeline, {entry.name(), s.read[i], rows, kPrefetchDistance});
  }
  // No two entries have the same row.
  Stage update = s.state.update().allow_race_conditions();
  update.rename(s.each.y, entry)
      .never_partition(entry)
      .split(s.each.x, vector, lane, lanes, TailStrategy::GuardWithIf);
  update.specialize(is_dense).vectorize(lane);
  s.next.compute_at(s.state, lane);
  s.rate.compute_at(s.state, entry).store_in(MemoryType::Register);
}

void schedule_cpu(RowSquares& s, const OutputImageParam& values) {
  s.squares.update().never_partition_all().specialize(values.dim(0).stride() == 1);
  schedule_cpu(s.sum, LoopLevel(s.squares, s.each_entry.x));
}

}  // namespace sylvite::generators
