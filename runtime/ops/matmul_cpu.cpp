// Brings a MatmulPlan to the CPU kernels. They want a contiguous along k and the output along n,
// both in the accumulator's type. What is not goes through scratch, a bounded block at a time.
#include <algorithm>
#include <optional>

#include "runtime/ops/convert.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/matmul_tiling.h"
#include "runtime/ops/stand_in.h"

namespace sylvite::runtime {

namespace {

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

struct BlockMultiplier {
  const MatmulKernel& kernel;
  const Loops<3>& terms;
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
      out.emplace(worker, StandIn::For::output, operands[kOut], kOut,
                  LoopPointers<3>{&block.n, &block.m, &block.batch, &block.outer});
    }
    const Lease zeros(worker.scratch, operands[kOut].type, block.n.extent);
    std::fill_n(zeros.data, block.n.extent * zeros.type.bytes(), std::byte{});
    KernelBuffer nothing_yet(zeros, {{block.n.extent, 1},
                                     {block.m.extent, 0},
                                     {block.batch.extent, 0},
                                     {block.outer.extent, 0}});
    KernelBuffer sums = buffer(operands, block, kOut);

    for_each_term(terms, operands, [&](const Operands& term, bool is_first) {
      for (std::int64_t done = 0; done < block.k.extent; done += depth) {
        MatmulBlock slice = block;
        slice.k.extent = std::min(depth, block.k.extent - done);
        Operands part = {term[kA] + done * block.k.strides[kA],
                         term[kB] + done * block.k.strides[kB]};
        std::optional<StandIn> a;
        if (a_through_scratch) {
          a.emplace(worker, StandIn::For::input, part[kA], kA,
                    LoopPointers<3>{&slice.k, &slice.m, &slice.batch, &slice.outer});
        }
        const TaskSize task = choose_task_size(kernel, slice, worker.threads());
        worker.run(kernel.run, buffer(part, slice, kA), buffer(part, slice, kB),
                   is_first && done == 0 ? nothing_yet : sums, task.columns, task.rows,
                   task.batches, sums);
      }
    });
    if (out) out->write_back(worker);
  }
};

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
  return padded(p.m) * padded(p.n) * padded(p.k) *
         static_cast<double>(iterations(p.batch) * iterations(p.sums)) / kMultipliesPerNanosecond;
}

}  // namespace

void matmul_cpu(Call& call, const MatmulPlan& plan) {
  Worker& leader = call.worker();
  leader.expect_work(expected_nanoseconds(plan));
  if (plan.k.extent == 0) return write_zeros(leader, plan);

  MatmulPlan p = better_transposed(plan) ? plan.transposed() : plan;
  std::optional<StandIn> b;
  if (!addressable(p, kB)) {
    b.emplace(leader, StandIn::For::input, p.operands[kB], kB, p.loops(p.k, p.n));
  }

  const MatmulKernel& kernel = choose_kernel(p, leader.isa);
  call.report_kernel(kernel.name);
  const auto usable = [&](MatmulOperand operand, bool laid_out) {
    return laid_out && p.operands[operand].type.bits != 16 && addressable(p, operand);
  };
  const bool packs_a = !kernel.form.empty();
  const BlockMultiplier multiplier{
      .kernel = kernel,
      .terms = p.sums,
      .depth = choose_depth(kernel, p.k.extent),
      .a_through_scratch = packs_a ? !addressable(p, kA) : !usable(kA, contiguous(p.k, kA)),
      .out_through_scratch = !usable(kOut, contiguous(p.n, kOut) || kernel.variant == "dot")};
  for_each_block(leader, p, multiplier.limits(), multiplier);
}

}  // namespace sylvite::runtime
