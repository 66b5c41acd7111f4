// Five schedules for one product. All guard their edges and none recomputes an element, because
// the addend may be the output itself.
#include "generators/product/matmul.h"

#include "schedules/passes/prefetch.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

constexpr TailStrategy kGuard = TailStrategy::GuardWithIf;

// The consumer's loops over one matrix, innermost first.
struct Loops {
  VarOrRVar column, row;  // Within a tile.
  VarOrRVar tile_n, tile_m;
};

// The last tile of rows gets code of its own, since guarding each row takes longer than a short
// sum.
Loops tile_consumer(Consumer& out, int columns, int rows) {
  const VarOrRVar n = out.loops[0], m = out.loops[1];
  const Loops l{part_of(n, "column"), part_of(m, "row"), part_of(n, "tile_n"),
                part_of(m, "tile_m")};
  out.stage.reorder(out.loops)
      .tile(n, m, l.tile_n, l.tile_m, l.column, l.row, columns, rows, kGuard)
      .never_partition({out.loops[2], out.loops[3]});
  return l;
}

Func& for_one_matrix(Func& stage, const Matmul& s) {
  return stage.bound_extent(s.batch, 1).bound_extent(s.outer, 1);
}

Loops keep_tile_in_registers(Matmul& s, Consumer& out, const Tile& tile) {
  const Loops l = tile_consumer(out, tile.columns(), tile.rows);
  out.stage.vectorize(l.column, tile.lanes).unroll(l.column).unroll(l.row);
  for_one_matrix(s.product, s)
      .compute_at(out.at(l.tile_n))
      .store_in(MemoryType::Register)
      .bound(s.n, 0, tile.columns())
      .bound_extent(s.m, tile.rows)
      .bound_extent(s.panel, 1)
      .vectorize(s.n, tile.lanes)
      .unroll(s.n)
      .unroll(s.m);
  return l;
}

}  // namespace

// The panels stay in the second-level cache while the tile's rows of a stay in the first.
void schedule_cpu_packed(Matmul& s, Consumer out, const Tile& tile) {
  keep_tile_in_registers(s, out, tile);
  s.product.update().reorder(s.n, s.m, s.k).vectorize(s.n, tile.lanes).unroll(s.n).unroll(s.m);
}

void prefetch_rows_of_a(const OutputImageParam& a, const Tile& tile, Pipeline pipeline) {
  prefetch_next_rows(pipeline, "tile_n", a, tile.rows);
}

void schedule_cpu_groups(Matmul& s, GroupedRows& g, Consumer out, const OutputImageParam& a,
                         const Tile& tile) {
  constexpr int kCopiedTogether = 32;
  const Loops l = keep_tile_in_registers(s, out, tile);

  g.packed.compute_at(out.at(l.tile_m)).hoist_storage_root().align_storage(g.k, kCopiedTogether);
  g.packed.specialize(a.dim(0).stride() == 1 && a.dim(0).extent() >= kCopiedTogether)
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
  if (!g.row_sum.defined()) return;
  g.row_sum.compute_at(out.at(l.tile_m))
      .bound_storage(g.row, tile.rows)
      .store_in(MemoryType::Stack);
  g.row_sum.update().atomic().vectorize(g.row_sum.rvars().front(), kCopiedTogether, kGuard);
}

void schedule_cpu_streaming(Matmul& s, Consumer out, const Tile& tile) {
  const Loops l = tile_consumer(out, tile.columns(), 1);
  out.stage.vectorize(l.column);

  const Var column("column");
  const RVar ko("ko"), ki("ki");
  s.product.compute_at(out.at(out.loops[2]))
      .hoist_storage_root()
      .align_storage(s.n, tile.columns())
      .vectorize(s.n, tile.columns(), TailStrategy::RoundUp);
  s.product.update()
      .split(s.k, ko, ki, tile.rows, kGuard)
      .split(s.n, s.n, column, tile.columns(), TailStrategy::RoundUp)
      .reorder(column, ki, s.m, s.n, ko)
      .vectorize(column)
      .unroll(ki)
      // With one row, its elements of a stay in registers along the rows of b.
      .specialize(out.func.output_buffers().front().dim(1).extent() == 1);
}

void schedule_cpu_dot(Matmul& s, Consumer out, const Tile& tile) {
  const Loops l = tile_consumer(out, tile.rows, 1);
  out.stage.reorder(l.tile_m, l.tile_n).unroll(l.column).never_partition_all();

  const Var lane("lane");
  const RVar ko("ko"), ki("ki");
  Func partial = s.product.update().split(s.k, ko, ki, tile.columns(), kGuard).rfactor(ki, lane);
  for (Func stage : {s.product, partial}) {
    for_one_matrix(stage, s)
        .compute_at(out.at(l.tile_m))
        .store_in(MemoryType::Register)
        .bound_extent(s.n, tile.rows)
        .bound_extent(s.m, 1)
        .unroll(s.n);
  }
  partial.reorder_storage(lane, s.n, s.m, s.batch, s.outer).vectorize(lane);
  partial.update().reorder(lane, s.n, ko).vectorize(lane).unroll(s.n);
  // `atomic` only lets Halide add across the lanes: no other thread touches these sums.
  s.product.update().atomic().vectorize(ki).vectorize(s.n);
}

void schedule_cpu_batched(Matmul& s, Consumer out, const Batched& a, const Batched& b,
                          const Tile& tile) {
  const VarOrRVar n = out.loops[0], m = out.loops[1], batch = out.loops[2], outer = out.loops[3];
  const VarOrRVar group = part_of(batch, "group"), lane = part_of(batch, "lane");
  out.stage.split(batch, group, lane, tile.columns(), kGuard)
      .reorder(lane, n, m, group, outer)
      .vectorize(lane)
      .never_partition({n, m, outer});
  s.product.compute_at(out.at(n))
      .store_in(MemoryType::Register)
      .bound_extent(s.batch, tile.columns())
      .vectorize(s.batch);
  s.product.update().reorder(s.batch, s.k).vectorize(s.batch);

  for (auto [stage, batch_stride] : {a, b}) {
    const std::vector<Var> at = stage.args();
    stage.compute_at(out.at(group))
        .hoist_storage_root()
        .bound_extent(at[2], tile.columns())
        .reorder_storage(at[2], at[0], at[1], at[3])
        .reorder(at[2], at[0], at[1])
        .vectorize(at[2]);
    for (const int stride : {0, 1}) stage.specialize(batch_stride == stride);
  }
}

Consumer schedule_both_ways(Consumer out, const Expr& condition) {
  return {out.func, out.stage.specialize(condition), out.loops};
}

}  // namespace sylvite::generators
