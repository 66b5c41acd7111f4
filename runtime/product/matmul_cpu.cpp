// Brings a MatmulPlan to the CPU kernels. What they cannot take as it is goes through scratch, a
// bounded block at a time.
#include <algorithm>
#include <optional>

#include "runtime/product/matmul.h"
#include "runtime/product/matmul_method.h"
#include "runtime/product/matmul_tasks.h"
#include "runtime/staging/convert.h"
#include "runtime/staging/stand_in.h"

namespace sylvite::runtime {

namespace {

// These keep the row of zeros short, and the count of tasks within int32.
constexpr BlockLimits kLargestBlock{.columns = 1 << 15, .elements = 1 << 30, .rows = 1 << 30};
constexpr std::int64_t kScratchColumns = 1 << 10;
constexpr std::int64_t kScratchElements = 1 << 19;
// With a short k, packing b for each block costs less than leaving the cache.
constexpr std::int64_t kShortDepth = 64;
constexpr std::int64_t kCachedElements = 1 << 15;

struct BlockMultiplier : MatmulMethod {
  const Loops<3>& terms;

  [[nodiscard]] BlockLimits limits() const {
    BlockLimits most = kLargestBlock;
    if (a_through_scratch) most.rows = std::max<std::int64_t>(kScratchElements / depth, 8);
    if (!out_through_scratch) return most;
    most.columns = kScratchColumns;
    most.elements = depth <= kShortDepth ? kCachedElements : kScratchElements;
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

  const MatmulMethod method = choose_method(plan, leader.target.isa);
  call.report_kernel(method.kernel.name);
  MatmulPlan p = method.transposed ? plan.transposed() : plan;
  std::optional<StandIn> b;
  if (std::max(std::abs(p.n.strides[kB]), std::abs(p.k.strides[kB])) > kMaxExtent) {
    b.emplace(leader, StandIn::For::input, p.operands[kB], kB, p.loops(p.k, p.n));
  }
  const BlockMultiplier multiplier{method, p.sums};
  for_each_block(leader, p, multiplier.limits(), multiplier);
}

}  // namespace sylvite::runtime
