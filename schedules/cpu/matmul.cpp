// Four schedules for one product. All guard their edges and none recomputes an element, because
// the addend may be the output itself.
#include "generators/product/matmul.h"

#include "schedules/passes/transpose.h"
#include "schedules/passes/whole_vectors.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

constexpr TailStrategy kGuard = TailStrategy::GuardWithIf;

// The result's loops, innermost first.
struct Loops {
  Var column{"column"}, row{"row"};        // Within a tile.
  Var tile_n{"tile_n"}, tile_m{"tile_m"};  // The tiles of one matrix in a task.
  Var matrix{"matrix"};                    // The matrices in a task.
  Var task{"task"};                        // In parallel.
};

Loops tile_result(Matmul& s, int columns, int rows, const MatmulTask& size) {
  const Loops l;
  const Var block_n("block_n"), block_m("block_m");
  s.result.tile(s.n, s.m, l.tile_n, l.tile_m, l.column, l.row, columns, rows, kGuard)
      .tile(l.tile_n, l.tile_m, block_n, block_m, l.tile_n, l.tile_m, size.columns, size.rows,
            kGuard)
      .split(s.batch, s.batch, l.matrix, size.batches, kGuard)
      .reorder(l.column, l.row, l.tile_n, l.tile_m, l.matrix, block_n, block_m, s.batch)
      .fuse(block_n, block_m, l.task)
      .fuse(l.task, s.batch, l.task)
      .fuse(l.task, s.outer, l.task)
      .parallel(l.task)
      .never_partition(l.task, l.matrix);
  return l;
}

void keep_tile_in_registers(Matmul& s, const Loops& l, const Tile& tile) {
  s.result.vectorize(l.column, tile.lanes).unroll(l.column).unroll(l.row).never_partition(l.tile_m);
  s.product.compute_at(s.result, l.tile_n)
      .store_in(MemoryType::Register)
      .bound_extent(s.n, tile.columns())
      .bound_extent(s.m, tile.rows)
      .vectorize(s.n, tile.lanes)
      .unroll(s.n)
      .unroll(s.m);
}

// b is contiguous along n or along k. The second takes square blocks, transposed in registers.
void schedule_packing(Panels& p, const OutputImageParam& b, const Tile& tile, Pipeline& pipeline) {
  const int side = square_side(p.packed.type(), tile.lanes);
  const Var lane("lane"), block("block"), across("across");

  p.packed.bound(p.column, 0, tile.columns());
  p.packed.specialize(b.dim(0).stride() == 1).reorder(p.column, p.panel, p.k).vectorize(p.column);
  p.packed.specialize(b.dim(1).stride() == 1 && b.dim(1).extent() >= side)
      .tile(p.column, p.k, block, p.k, lane, across, side, side, TailStrategy::ShiftInwards)
      .reorder(p.k, block)
      .vectorize(lane)
      .never_partition_all();
  transpose_loads(pipeline, {b}, across.name());
  p.packed.never_partition_all();
}

}  // namespace

void schedule_cpu_packed(Matmul& s, Panels& panels, const OutputImageParam& b, const Tile& tile,
                         const MatmulTask& task, Pipeline pipeline) {
  const Loops l = tile_result(s, tile.columns(), tile.rows, task);
  keep_tile_in_registers(s, l, tile);

  // A task's panels stay in the second-level cache while the tile's rows of a stay in the first.
  panels.packed.compute_at(s.result, l.matrix).hoist_storage(s.result, l.task);
  schedule_packing(panels, b, tile, pipeline);

  s.product.update().reorder(s.n, s.m, s.k).vectorize(s.n, tile.lanes).unroll(s.n).unroll(s.m);
}

void schedule_cpu_groups(Matmul& s, Groups& g, const OutputImageParam& a, const OutputImageParam& b,
                         const Tile& tile, const MatmulTask& task, Pipeline pipeline) {
  constexpr int kCopiedTogether = 32;
  const Loops l = tile_result(s, tile.columns(), tile.rows, task);
  keep_tile_in_registers(s, l, tile);

  g.packed_b.compute_at(s.result, l.matrix)
      .hoist_storage(s.result, l.task)
      .bound(g.member, 0, g.size)
      .bound(g.column, 0, tile.columns());
  g.packed_b.specialize(b.dim(0).stride() == 1)
      .reorder(g.member, g.column, g.panel, g.k)
      .unroll(g.member)
      .vectorize(g.column);
  g.packed_b.specialize(b.dim(1).stride() == 1)
      .vectorize(g.member)
      .unroll(g.column, 8)
      .never_partition(g.column);

  g.packed_a.compute_at(s.result, l.tile_m)
      .hoist_storage(s.result, l.task)
      .align_storage(g.k, kCopiedTogether);
  g.packed_a.specialize(a.dim(0).stride() == 1 && a.dim(0).extent() >= kCopiedTogether)
      .vectorize(g.k, kCopiedTogether, TailStrategy::ShiftInwards);

  // `atomic` only lets Halide add across the lanes: no other thread touches these sums.
  const RVar group("group"), member("member");
  const Var lane("lane");
  s.product.update()
      .split(s.k, group, member, g.size)
      .split(s.n, s.n, lane, tile.lanes)
      .reorder(member, lane, s.n, s.m, group)
      .atomic()
      .vectorize(member)
      .vectorize(lane)
      .unroll(s.n)
      .unroll(s.m);
  if (tile.vectors == 4) load_in_one_piece(pipeline, g.packed_b.name(), group.name());
  if (!g.row_sum.defined()) return;
  g.row_sum.compute_at(s.result, l.tile_m)
      .bound_storage(g.row, tile.rows)
      .store_in(MemoryType::Stack);
  g.row_sum.update().atomic().vectorize(g.row_sum.rvars().front(), kCopiedTogether, kGuard);
}

void schedule_cpu_streaming(Matmul& s, const Tile& tile, const MatmulTask& task) {
  const Loops l = tile_result(s, tile.columns(), 1, task);
  s.result.vectorize(l.column);

  const Var column("column");
  const RVar ko("ko"), ki("ki");
  s.product.compute_at(s.result, l.matrix)
      .hoist_storage(s.result, l.task)
      .align_storage(s.n, tile.columns())
      .vectorize(s.n, tile.columns(), TailStrategy::RoundUp);
  s.product.update()
      .split(s.k, ko, ki, tile.rows, kGuard)
      .split(s.n, s.n, column, tile.columns(), TailStrategy::RoundUp)
      .reorder(column, ki, s.m, s.n, ko)
      .vectorize(column)
      .unroll(ki);
}

void schedule_cpu_dot(Matmul& s, const Tile& tile, const MatmulTask& task) {
  const Loops l = tile_result(s, tile.rows, 1, task);
  s.result.reorder(l.tile_m, l.tile_n).unroll(l.column).never_partition_all();

  const Var lane("lane");
  const RVar ko("ko"), ki("ki");
  Func partial = s.product.update().split(s.k, ko, ki, tile.columns(), kGuard).rfactor(ki, lane);
  for (Func stage : {s.product, partial}) {
    stage.compute_at(s.result, l.tile_m)
        .store_in(MemoryType::Register)
        .bound_extent(s.n, tile.rows)
        .bound_extent(s.m, 1)
        .bound_extent(s.batch, 1)
        .bound_extent(s.outer, 1)
        .unroll(s.n);
  }
  partial.reorder_storage(lane, s.n, s.m, s.batch, s.outer).vectorize(lane);
  partial.update().reorder(lane, s.n, ko).vectorize(lane).unroll(s.n);
  // `atomic` only lets Halide add across the lanes: no other thread touches these sums.
  s.product.update().atomic().vectorize(ki).vectorize(s.n);
}

}  // namespace sylvite::generators
