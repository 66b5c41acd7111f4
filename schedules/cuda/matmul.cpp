// For small and oddly strided products; cuBLAS takes the rest.
#include "generators/product/matmul.h"

#include "schedules/cuda/elementwise.h"
#include "schedules/passes/cuda/cheap_indices.h"

namespace sylvite::generators {

using namespace Halide;

// Each slice of a and b is loaded into shared memory along its adjacent dimension, and each thread
// multiplies out a few results from it.
void schedule_cuda_tiled(Matmul& s, Consumer out, Func a, Func b, const OutputImageParam& a_buffer,
                         const OutputImageParam& b_buffer, const MatmulBlock& block) {
  constexpr int kThreadsAcross = 16;
  static_assert(kThreadsAcross * kThreadsAcross == kBlockThreads);
  const VarOrRVar column = part_of(out.loops[0], "column"), row = part_of(out.loops[1], "row");
  const Var x("x"), y("y"), slice("slice");
  const RVar ko("ko"), ki("ki");

  const auto square_for_each_thread = [&](Stage stage) {
    const int side = block.side / kThreadsAcross;
    stage.tile(s.n, s.m, x, y, side, side, TailStrategy::RoundUp).unroll(x).unroll(y);
    const Var thread = fuse_all(stage, {s.n, s.m});
    stage.gpu_threads(thread).never_partition_all();
    return thread;
  };

  out.stage.reorder(out.loops).tile(out.loops[0], out.loops[1], column, row, block.side, block.side,
                                    TailStrategy::GuardWithIf);
  share_among_threads<VarOrRVar>(out.stage, {column, row});
  const VarOrRVar square = fuse_all(out.stage, out.loops);
  out.stage.gpu_blocks(square);

  // Halide cannot keep registers across a barrier, so the sums live in shared memory, and only
  // each slice's are made in registers.
  Func partial = s.product.update()
                     .split(s.k, ko, ki, MatmulBlock::kDepth, TailStrategy::GuardWithIf)
                     .rfactor(ko, slice);
  s.product.compute_at(out.at(square))
      .store_in(MemoryType::GPUShared)
      .bound_extent(s.n, block.side)
      .bound_extent(s.m, block.side);
  square_for_each_thread(s.product);
  s.product.update().reorder(s.n, s.m, ko);
  const LoopLevel thread(s.product, square_for_each_thread(s.product.update()));
  partial.compute_at(thread).store_in(MemoryType::Register).unroll(s.n).unroll(s.m);
  partial.update().reorder(s.n, s.m, ki).unroll(s.n).unroll(s.m);

  const auto stage_operand = [&](Func& operand, const OutputImageParam& buffer, int width,
                                 int height) {
    const Var first = operand.args()[0], second = operand.args()[1];
    operand.compute_at(s.product, ko)
        .store_in(MemoryType::GPUShared)
        .bound_extent(first, width)
        .bound_extent(second, height);
    // An odd stride between rows puts a transposed load's threads in different banks.
    operand.bound_storage(first, width + 1);
    share_among_threads(operand.specialize(buffer.dim(1).stride() == 1), {second, first});
    share_among_threads(operand, {first, second});
  };
  stage_operand(a, a_buffer, MatmulBlock::kDepth, block.side);
  stage_operand(b, b_buffer, block.side, MatmulBlock::kDepth);
}

void schedule_cuda_direct(Matmul& s, Consumer out, int rows, int columns, Pipeline pipeline) {
  constexpr int kStepsInFlight = 4;
  const VarOrRVar column = part_of(out.loops[0], "column"), row = part_of(out.loops[1], "row");
  const RVar ko("ko"), ki("ki");
  out.stage.reorder(out.loops)
      .tile(out.loops[0], out.loops[1], column, row, columns, rows, TailStrategy::GuardWithIf)
      .unroll(column)
      .unroll(row);
  const VarOrRVar thread = one_thread_each(out.stage, out.loops);

  s.product.compute_at(out.at(thread))
      .store_in(MemoryType::Register)
      .bound_extent(s.n, columns)
      .bound_extent(s.m, rows)
      .bound_extent(s.batch, 1)
      .bound_extent(s.outer, 1)
      .unroll(s.n)
      .unroll(s.m);
  s.product.update()
      .split(s.k, ko, ki, kStepsInFlight, TailStrategy::GuardWithIf)
      .reorder(s.n, s.m, ki, ko)
      .unroll(s.n)
      .unroll(s.m)
      .unroll(ki);
  use_cheap_indices(pipeline);
}

}  // namespace sylvite::generators
