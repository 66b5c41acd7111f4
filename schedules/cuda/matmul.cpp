// For small and oddly strided products; cuBLAS takes the rest.
#include "generators/product/matmul.h"

#include "schedules/cuda/elementwise.h"
#include "schedules/passes/cheap_indices.h"

namespace sylvite::generators {

using namespace Halide;

// Each slice of a and b is loaded into shared memory along its adjacent dimension, and each thread
// multiplies out a few results from it.
void schedule_cuda(Matmul& s, Func a, Func b, const OutputImageParam& a_buffer,
                   const OutputImageParam& b_buffer, Func output, const MatmulBlock& block) {
  constexpr int kThreadsAcross = 16;
  static_assert(kThreadsAcross * kThreadsAcross == kBlockThreads);
  const Var column("column"), row("row"), x("x"), y("y"), slice("slice");
  const RVar ko("ko"), ki("ki");

  const auto square_for_each_thread = [&](Stage stage) {
    const int side = block.side / kThreadsAcross;
    stage.tile(s.n, s.m, x, y, side, side, TailStrategy::RoundUp).unroll(x).unroll(y);
    const Var thread = fuse_all(stage, {s.n, s.m});
    stage.gpu_threads(thread).never_partition_all();
    return thread;
  };

  Stage result = output;
  result.tile(s.n, s.m, column, row, block.side, block.side, TailStrategy::GuardWithIf);
  share_among_threads(result, {column, row});
  const Var square = fuse_all(result, {s.n, s.m, s.batch, s.outer});
  result.gpu_blocks(square);

  // Halide cannot keep registers across a barrier, so the sums live in shared memory, and only
  // each slice's are made in registers.
  Func partial = s.product.update()
                     .split(s.k, ko, ki, MatmulBlock::kDepth, TailStrategy::GuardWithIf)
                     .rfactor(ko, slice);
  s.product.compute_at(output, square)
      .store_in(MemoryType::GPUShared)
      .bound_extent(s.n, block.side)
      .bound_extent(s.m, block.side);
  square_for_each_thread(s.product);
  s.product.update().reorder(s.n, s.m, ko);
  const Var thread = square_for_each_thread(s.product.update());
  partial.compute_at(s.product, thread).store_in(MemoryType::Register).unroll(s.n).unroll(s.m);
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

void schedule_cuda_direct(Matmul& s, Func output, int rows, int columns, Pipeline pipeline) {
  constexpr int kStepsInFlight = 4;
  const Var column("column"), row("row");
  const RVar ko("ko"), ki("ki");
  output.tile(s.n, s.m, column, row, columns, rows, TailStrategy::GuardWithIf)
      .unroll(column)
      .unroll(row);
  const Var thread = one_thread_each(output, {s.n, s.m, s.batch, s.outer});

  s.product.compute_at(output, thread)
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
