// Brings a MatmulPlan to the CPU kernels. They want a contiguous along k and the output along n,
// both in the accumulator's type. What is not goes through scratch, a bounded block at a time.
#include <algorithm>
#include <optional>

#include "runtime/ops/convert.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/matmul_tiling.h"

namespace sylvite::runtime {

namespace {

using LoopList = SmallVector<Loop<3>*, SYLVITE_MAX_RANK + 2>;
using Operands = std::array<Elements, 3>;

struct BlockLimits {
  std::int64_t columns;
  std::int64_t elements;
  std::int64_t rows;  // In all of the block's matrices.
};

// These keep the row of zeros short, and the count of tasks within int32.
constexpr BlockLimits kLargestBlock{.columns = 1 << 15, .elements = 1 << 30, .rows = 1 << 30};
constexpr std::int64_t kScratchColumns = 1 << 10;
constexpr std::int64_t kScratchElements = 1 << 19;

bool contiguous(const Loop<3>& loop, MatmulOperand operand) {
  return loop.extent == 1 || loop.strides[operand] == 1;
}

bool addressable(const MatmulPlan& p, MatmulOperand operand) {
  return std::ranges::all_of(std::array{p.m, p.n, p.k}, [&](const Loop<3>& loop) {
    return std::abs(loop.strides[operand]) <= kMaxExtent;
  });
}

// Scratch in the accumulator's type that stands in for one operand, at its unexpanded size.
class StandIn {
 public:
  // Points `operands` and `loops` at the scratch, which is contiguous along the first loop.
  StandIn(Worker& worker, Operands& operands, MatmulOperand operand, const LoopList& loops)
      : original_(operands[operand]),
        scratch_(worker.scratch, accumulator_for(original_.type), lay_out(operand, loops)) {
    operands[operand] = scratch_;
    if (operand != kOut) convert(worker, original_, scratch_, copy_);
  }

  void write_back(Worker& worker) const { convert(worker, scratch_, original_, copy_); }

 private:
  std::int64_t lay_out(MatmulOperand operand, const LoopList& loops) {
    std::int64_t count = 1;
    for (Loop<3>* const loop : loops) {
      const std::int64_t stride = loop->strides[operand];
      if (stride == 0 && loop != loops[0]) continue;
      copy_.push_back(
          {loop->extent, operand == kOut ? Offsets<2>{count, stride} : Offsets<2>{stride, count}});
      loop->strides[operand] = count;
      count *= loop->extent;
    }
    return count;
  }

  Elements original_;
  Loops<2> copy_;
  Lease scratch_;
};

KernelBuffer buffer(const Operands& operands, const MatmulBlock& block, MatmulOperand operand) {
  const auto axis = [&](const Loop<3>& loop) { return Axis{loop.extent, loop.strides[operand]}; };
  return {operands[operand],
          {axis(operand == kA ? block.k : block.n), axis(operand == kB ? block.k : block.m),
           axis(block.batch), axis(block.outer)}};
}

struct Product {
  const MatmulKernel& kernel;
  std::int64_t depth;
  bool a_through_scratch;
  bool out_through_scratch;

  [[nodiscard]] BlockLimits limits() const {
    BlockLimits most = kLargestBlock;
    if (a_through_scratch) most.rows = std::max<std::int64_t>(kScratchElements / depth, 8);
    if (out_through_scratch) most = {kScratchColumns, kScratchElements, most.rows};
    return most;
  }

  void operator()(Worker& worker, Operands operands, MatmulBlock block) const {
    std::optional<StandIn> out;
    if (out_through_scratch) {
      out.emplace(worker, operands, kOut, LoopList{&block.n, &block.m, &block.batch, &block.outer});
    }
    const Lease zeros(worker.scratch, operands[kOut].type, block.n.extent);
    std::fill_n(zeros.data, block.n.extent * zeros.type.bytes(), std::byte{});
    KernelBuffer nothing_yet(zeros, {{block.n.extent, 1},
                                     {block.m.extent, 0},
                                     {block.batch.extent, 0},
                                     {block.outer.extent, 0}});
    KernelBuffer sums = buffer(operands, block, kOut);

    for (std::int64_t done = 0; done < block.k.extent; done += depth) {
      MatmulBlock slice = block;
      slice.k.extent = std::min(depth, block.k.extent - done);
      Operands part = {operands[kA] + done * block.k.strides[kA],
                       operands[kB] + done * block.k.strides[kB]};
      std::optional<StandIn> a;
      if (a_through_scratch)
        a.emplace(worker, part, kA, LoopList{&slice.k, &slice.m, &slice.batch, &slice.outer});
      const TaskSize task = choose_task_size(kernel, slice, worker.threads());
      worker.run(kernel.run, buffer(part, slice, kA), buffer(part, slice, kB),
                 done == 0 ? nothing_yet : sums, task.columns, task.rows, task.batches, sums);
    }
    if (out) out->write_back(worker);
  }
};

// Calls visit(worker, operands, block) for blocks that cover the output.
template <class Visit>
void for_each_block(Worker& leader, const MatmulPlan& p, const BlockLimits& most, Visit visit) {
  Loops<3> rest = p.batch;
  const auto fits = [](const Loop<3>& loop) { return loop.fits_kernel(); };
  const std::array whole = {p.n, p.m, take_loop(rest, fits), take_loop(rest, fits)};

  std::array<std::int64_t, whole.size()> extents{std::min(p.n.extent, most.columns)};
  std::int64_t blocks = ceil_div(p.n.extent, extents[0]);
  std::int64_t rows = std::min(most.rows, most.elements / extents[0]);
  for (std::size_t d = 1; d < whole.size(); ++d) {
    extents[d] = ceil_div(whole[d].extent, ceil_div(whole[d].extent, rows));
    rows /= extents[d];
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
  std::optional<StandIn> b;
  if (!addressable(p, kB)) {
    LoopList loops{&p.k, &p.n};
    for (Loop<3>& loop : p.batch) loops.push_back(&loop);
    b.emplace(leader, p.operands, kB, loops);
  }

  const MatmulKernel& kernel = choose_kernel(p, leader.isa);
  call.report_kernel(kernel.name);
  const auto usable = [&](MatmulOperand operand, bool laid_out) {
    return laid_out && p.operands[operand].type.bits > 16 && addressable(p, operand);
  };
  const Product product{
      .kernel = kernel,
      .depth = choose_depth(kernel, p.k.extent),
      .a_through_scratch = !usable(kA, contiguous(p.k, kA)),
      .out_through_scratch = !usable(kOut, contiguous(p.n, kOut) || kernel.variant == "dot")};
  for_each_block(leader, p, product.limits(), product);
}

}  // namespace sylvite::runtime
