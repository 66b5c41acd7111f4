// A strip of the weight stays in the second-level cache while all the call's rows pass it. Their
// sums wait in scratch for the epilogue, which is therefore compiled once and not for each tile.
#include "generators/product/linear.h"

#include <algorithm>

#include "protocol/linear.h"
#include "schedules/passes/prefetch.h"
#include "schedules/passes/unmasking.h"

namespace sylvite::generators {

using namespace Halide;
using protocol::kPanelColumns, protocol::kStripColumns;

void schedule_cpu_tiles(Matmul& s, Consumer out, const Tile& tile, const WordShape& word,
                        bool prefetching) {
  const VarOrRVar n = out.loops[0], m = out.loops[1];
  const VarOrRVar across = part_of(n, "across"), column = part_of(n, "in_tile");
  const VarOrRVar down = part_of(n, prefetching ? "prefetching_tile" : "down");
  out.stage.split(n, across, column, tile.columns(), TailStrategy::GuardWithIf)
      .rename(out.loops[2], down)
      .reorder(column, m, across, down)
      .vectorize(column, tile.lanes)
      .unroll(column)
      .unroll(m)
      .never_partition_all();

  const int width = std::min(tile.columns(), kPanelColumns);
  s.product.compute_at(out.at(across))
      .store_in(MemoryType::Register)
      .bound(s.n, 0, width)
      .bound(s.m, 0, tile.rows)
      .bound_extent(s.panel, tile.columns() / width)
      .bound_extent(s.batch, 1)
      .bound_extent(s.outer, 1)
      .vectorize(s.n, tile.lanes)
      .unroll(s.n)
      .unroll(s.m)
      .unroll(s.panel);

  const RVar step("step"), half("half"), member("member");
  const Var lane("lane");
  Stage sum = s.product.update();
  sum.split(s.k, step, member, word.group * word.halves)
      .split(member, half, member, word.group)
      .split(s.n, s.n, lane, tile.lanes)
      .reorder(member, lane, s.n, s.panel, s.m, half, step)
      .never_partition_all();
  // The operand that the inner loop walks stays in registers, so it had better be the smaller.
  if (tile.rows < tile.vectors) sum.reorder(s.m, s.n, s.panel);
  // `atomic` only lets Halide add across the lanes: no other thread touches these sums.
  if (word.group > 1) sum.atomic().vectorize(member);
  sum.vectorize(lane).unroll(s.n).unroll(s.panel).unroll(s.m).unroll(half);
}

void schedule_cpu(LinearStages& s, int lanes) {
  const Var column = s.output.args()[0], row = s.output.args()[1];
  const Var strip("strip");
  s.output.split(column, strip, column, kStripColumns, TailStrategy::GuardWithIf)
      .reorder(column, row, strip)
      .vectorize(column, lanes)
      .never_partition_all();
  s.sums.compute_at(s.output, strip)
      .store_in(MemoryType::Heap)
      .bound(column, 0, kStripColumns)
      .bound(row, 0, protocol::kMostLinearRows)
      .bound_extent(s.sums.args()[2], 1);
  // If it came later it would be given a tile's storage, which could then not be registers.
  s.activated.compute_at(s.output, row)
      .hoist_storage_root()
      .store_in(MemoryType::Stack)
      .bound_storage(column, kStripColumns)
      .vectorize(column, lanes, TailStrategy::RoundUp)
      .never_partition_all();
  for (int which = 1; which <= static_cast<int>(protocol::Activation::sigmoid); ++which) {
    s.activated.specialize(s.activation == which);
  }
}

void schedule_cpu_without_masks(Pipeline pipeline) { try_whole_vectors_first(pipeline); }

// Memory then works all the while that arithmetic does. A tile as wide as a strip takes one panel
// of the four, or two if there are too few tiles for that. Narrower tiles each take a stretch of
// every panel, since fetching a line twice costs them a tenth of their speed.
void prefetch_next_strip(const OutputImageParam& panels, const Expr& tiles, const Tile& tile,
                         Pipeline pipeline) {
  constexpr int kPanels = kStripColumns / kPanelColumns;
  const int in_tile = std::max(tile.columns() / kPanelColumns, 1);
  const Expr stride = cast<int64_t>(panels.dim(3).stride());
  const auto distances = [=](const Expr& number, const Expr& step) -> std::vector<Expr> {
    if (in_tile == 1) {
      const Expr whole = panels.dim(2).stride(), share = (whole + tiles - 1) / tiles;
      const Expr own = cast<int64_t>(number * panels.dim(2).extent()) + step;
      return {kPanels * stride + own * share - cast<int64_t>(step) * whole};
    }
    std::vector<Expr> each = {(kPanels + number % in_tile) * stride};
    if (in_tile == kPanels) {
      each.push_back((kPanels + (number + select(tiles < kPanels, 2, 0)) % in_tile) * stride);
    }
    return each;
  };
  prefetch_at_each_step(pipeline, "prefetching_tile", panels, distances);
}

}  // namespace sylvite::generators
