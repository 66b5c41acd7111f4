// Brings a MatmulPlan to the CPU kernels. They want a and the output contiguous along k and n, in
// the accumulator's type; what is not gets copied, an operand at its unexpanded size and the output
// a block at a time.
#include <algorithm>
#include <optional>

#include "runtime/ops/convert.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/matmul_tiling.h"

namespace sylvite::runtime {

namespace {

using Operands = std::array<Elements, 3>;

struct BlockLimits {
  std::int64_t columns;
  std::int64_t elements;
};

// Keeps the row of zeros short, and the count of tasks within int32.
constexpr BlockLimits kDirectBlock{.columns = 1 << 15, .elements = 1 << 30};
constexpr BlockLimits kScratchBlock{.columns = 1 << 10, .elements = 1 << 19};

bool contiguous(const Loop<3>& loop, MatmulOperand operand) {
  return loop.extent == 1 || loop.strides[operand] == 1;
}

bool addressable(const MatmulPlan& p, MatmulOperand operand) {
  return std::ranges::all_of(std::array{p.m, p.n, p.k}, [&](const Loop<3>& loop) {
    return std::abs(loop.strides[operand]) <= kMaxExtent;
  });
}

// Points the plan at a dense copy of an operand, contiguous along k.
void densify(Worker& worker, MatmulPlan& p, MatmulOperand operand, std::optional<Lease>& copy) {
  Loops<2> loops;
  std::int64_t count = 1;
  const auto lay_out = [&](Loop<3>& loop) {
    loops.push_back({loop.extent, {loop.strides[operand], count}});
    loop.strides[operand] = count;
    count *= loop.extent;
  };
  const auto lay_out_unless_shared = [&](Loop<3>& loop) {
    if (loop.strides[operand] != 0) lay_out(loop);
  };
  lay_out(p.k);
  lay_out_unless_shared(operand == kA ? p.m : p.n);
  std::ranges::for_each(p.batch, lay_out_unless_shared);

  copy.emplace(worker.scratch, accumulator_for(p.operands[operand].type), count);
  convert(worker, p.operands[operand], *copy, loops);
  p.operands[operand] = *copy;
}

KernelBuffer buffer(const Operands& operands, const MatmulBlock& block, MatmulOperand operand) {
  const auto axis = [&](const Loop<3>& loop) { return Axis{loop.extent, loop.strides[operand]}; };
  return {operands[operand],
          {axis(operand == kA ? block.k : block.n), axis(operand == kB ? block.k : block.m),
           axis(block.batch), axis(block.outer)}};
}

void multiply(Worker& worker, const MatmulKernel& kernel, const Operands& operands,
              MatmulBlock block) {
  const Lease zeros(worker.scratch, operands[kOut].type, block.n.extent);
  std::fill_n(zeros.data, block.n.extent * zeros.type.bytes(), std::byte{});
  KernelBuffer nothing_yet(
      zeros,
      {{block.n.extent, 1}, {block.m.extent, 0}, {block.batch.extent, 0}, {block.outer.extent, 0}});
  KernelBuffer out = buffer(operands, block, kOut);

  const std::int64_t k = block.k.extent;
  const std::int64_t depth = choose_depth(kernel, k);
  for (std::int64_t done = 0; done < k; done += depth) {
    block.k.extent = std::min(depth, k - done);
    const Operands part = {operands[kA] + done * block.k.strides[kA],
                           operands[kB] + done * block.k.strides[kB]};
    const TaskSize task = choose_task_size(kernel, block, worker.threads());
    worker.run(kernel.run, buffer(part, block, kA), buffer(part, block, kB),
               done == 0 ? nothing_yet : out, task.columns, task.rows, task.batches, out);
  }
}

void multiply_through_scratch(Worker& worker, const MatmulKernel& kernel, const Operands& operands,
                              MatmulBlock block) {
  Loops<2> loops;
  std::int64_t count = 1;
  for (Loop<3>* loop : {&block.n, &block.m, &block.batch, &block.outer}) {
    loops.push_back({loop->extent, {count, loop->strides[kOut]}});
    loop->strides[kOut] = count;
    count *= loop->extent;
  }
  const Lease sums(worker.scratch, accumulator_for(operands[kOut].type), count);
  multiply(worker, kernel, {operands[kA], operands[kB], sums}, block);
  convert(worker, sums, operands[kOut], loops);
}

// Calls visit(worker, operands, block) for blocks that cover the output.
template <class Visit>
void for_each_block(Worker& leader, const MatmulPlan& p, BlockLimits most, Visit visit) {
  Loops<3> rest = p.batch;
  const auto fits = [](const Loop<3>& loop) { return loop.fits_kernel(); };
  const std::array whole = {p.n, p.m, take_loop(rest, fits), take_loop(rest, fits)};

  std::array<std::int64_t, whole.size()> extents{};
  std::int64_t blocks = 1;
  for (std::size_t d = 0; d < whole.size(); ++d) {
    const std::int64_t pieces = ceil_div(whole[d].extent, d == 0 ? most.columns : most.elements);
    extents[d] =
        d == 0 ? std::min(whole[d].extent, most.columns) : ceil_div(whole[d].extent, pieces);
    most.elements /= extents[d];
    blocks *= ceil_div(whole[d].extent, extents[d]);
  }

  leader.outer_for(blocks * iterations(rest), [&](Worker& worker, std::int64_t i) {
    Offsets<3> at = offsets_at(rest, i / blocks);
    std::array part = whole;
    for (std::size_t d = 0; d < whole.size(); ++d) {
      const std::int64_t pieces = ceil_div(whole[d].extent, extents[d]);
      const std::int64_t first = i % pieces * extents[d];
      i /= pieces;
      part[d].extent = std::min(extents[d], whole[d].extent - first);
      for (int t = 0; t < 3; ++t) at[t] += first * whole[d].strides[t];
    }
    visit(worker,
          Operands{p.operands[kA] + at[kA], p.operands[kB] + at[kB], p.operands[kOut] + at[kOut]},
          MatmulBlock{part[0], part[1], part[2], part[3], p.k});
  });
}

void write_zeros(Worker& worker, const MatmulPlan& p) {
  double zero = 0;  // Its first half is also the f32 zero.
  Loops<2> loops;
  Loops<3> output = p.batch;
  output.push_back(p.m);
  output.push_back(p.n);
  for (const Loop<3>& loop : output) loops.push_back({loop.extent, {0, loop.strides[kOut]}});
  const Elements out = p.operands[kOut];
  convert(worker, {reinterpret_cast<std::byte*>(&zero), accumulator_for(out.type)}, out, loops);
}

double expected_nanoseconds(const MatmulPlan& p) {
  // Thin products are bound by reading their operands.
  const auto padded = [](const Loop<3>& loop) { return static_cast<double>(loop.extent + 4); };
  constexpr double kMultipliesPerNanosecond = 40;
  return padded(p.m) * padded(p.n) * padded(p.k) * static_cast<double>(iterations(p.batch)) /
         kMultipliesPerNanosecond;
}

}  // namespace

void matmul_cpu(Call& call, const MatmulPlan& plan) {
  Worker& leader = call.worker();
  leader.expect_work(expected_nanoseconds(plan));
  if (plan.k.extent == 0) return write_zeros(leader, plan);

  MatmulPlan p = better_transposed(plan) ? plan.transposed() : plan;
  std::optional<Lease> dense_a;
  std::optional<Lease> dense_b;
  if (p.operands[kA].type.bits == 16 || !contiguous(p.k, kA) || !addressable(p, kA)) {
    densify(leader, p, kA, dense_a);
  }
  if (!addressable(p, kB)) densify(leader, p, kB, dense_b);

  const MatmulKernel& kernel = choose_kernel(p, leader.isa);
  call.report_kernel(kernel.name);
  const bool direct = p.operands[kOut].type.bits > 16 && addressable(p, kOut) &&
                      (contiguous(p.n, kOut) || kernel.variant == "dot");
  for_each_block(leader, p, direct ? kDirectBlock : kScratchBlock,
                 [&](Worker& worker, const Operands& operands, const MatmulBlock& block) {
                   (direct ? multiply : multiply_through_scratch)(worker, kernel, operands, block);
                 });
}

}  // namespace sylvite::runtime
