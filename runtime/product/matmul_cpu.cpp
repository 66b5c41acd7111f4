// Brings a MatmulPlan to the CPU kernels. What they cannot take as it is goes through scratch, a
// bounded block at a time.
#include <algorithm>
#include <optional>

#include "runtime/product/matmul.h"
#include "runtime/product/matmul_method.h"
#include "runtime/product/matmul_tasks.h"
#include "runtime/product/panels.h"
#include "runtime/staging/convert.h"
#include "runtime/staging/stand_in.h"

namespace sylvite::runtime {

namespace {

// These keep the row of zeros short, and an autoscheduled kernel's count of tasks within int32.
constexpr BlockLimits kLargestBlock{.columns = 1 << 15, .elements = 1 << 30, .rows = 1 << 30};
constexpr BlockSizes kWholeBlock{kMaxExtent, kMaxExtent, kMaxExtent, kMaxExtent};
constexpr std::int64_t kScratchColumns = 1 << 10;
constexpr std::int64_t kScratchElements = 1 << 19;
// With a short k, packing b for each block costs less than leaving the cache.
constexpr std::int64_t kShortDepth = 64;
constexpr std::int64_t kCachedElements = 1 << 15;

// What one slice of k reads and writes. Its output is where the wide sums are.
struct Slice {
  Operands operands;
  MatmulBlock block;
  bool is_first;
  bool is_last;
};

class BlockMultiplier : MatmulMethod {
 public:
  BlockMultiplier(const MatmulMethod& method, const MatmulPlan& plan)
      : MatmulMethod(method),
        plan_(plan),
        sums_in_scratch_(
            sums_go == SumsGo::through_scratch ||
            (sums_go == SumsGo::rounded && (plan.k.extent > depth || !plan.sums.empty()))) {}

  [[nodiscard]] BlockLimits limits() const {
    BlockLimits most = kLargestBlock;
    if (a_through_scratch) most.rows = std::max<std::int64_t>(kScratchElements / depth, 8);
    if (!sums_in_scratch_) return most;
    most.columns = kScratchColumns;
    most.elements = depth <= kShortDepth ? kCachedElements : kScratchElements;
    return most;
  }

  void operator()(Worker& worker, const Operands& operands, const MatmulBlock& block) const {
    Operands wide = operands;
    MatmulBlock wide_block = block;
    std::optional<StandIn> sums;
    if (sums_in_scratch_) {
      sums.emplace(
          worker, StandIn::For::output, wide[kOut], kOut,
          LoopPointers<3>{&wide_block.n, &wide_block.m, &wide_block.batch, &wide_block.outer});
    }
    const Lease zeros(worker.scratch, accumulator_for(operands[kOut].type), block.n.extent);
    std::fill_n(zeros.data, block.n.extent * zeros.type.bytes(), std::byte{});

    for_each_term(plan_.sums, wide, [&](const Term& term) {
      for (std::int64_t done = 0; done < block.k.extent; done += depth) {
        Slice slice{term.operands + block.k.at(done), wide_block, term.is_first && done == 0,
                    term.is_last && done + depth >= block.k.extent};
        MatmulBlock& cut = slice.block;
        cut.k.extent = std::min(depth, block.k.extent - done);
        std::optional<StandIn> a;
        if (a_through_scratch) {
          a.emplace(worker, StandIn::For::input, slice.operands[kA], kA,
                    LoopPointers<3>{&cut.k, &cut.m, &cut.batch, &cut.outer});
        }
        const BlockSizes task =
            autoscheduled ? kWholeBlock : choose_task_size(kernel, cut, worker.threads());
        worker.parallel_for(cut.count_parts(task), [&](Worker& thread, std::int64_t i) {
          run_task(thread, slice, cut.part(task, i), zeros, operands[kOut], block);
        });
      }
    });
    if (sums && sums_go == SumsGo::through_scratch) sums->write_back(worker);
  }

 private:
  // `out` and `out_block` are the block's true output.
  void run_task(Worker& worker, const Slice& slice, const BlockPart& part, Elements zeros,
                Elements out, const MatmulBlock& out_block) const {
    const MatmulBlock block = slice.block.only(part);
    const Operands operands = slice.operands + slice.block.start_of(part);
    std::optional<Panels> panels;
    if (kernel.variant == ProductMethod::packed && !autoscheduled) {
      panels.emplace(worker, kernel, operands[kB], block);
    }

    // The row of zeros is the first slice's addend, and stands in for an output that is not
    // written.
    const auto zeros_as = [&](DType type) {
      return KernelBuffer({zeros.data, type}, {{block.n.extent, 1},
                                               {block.m.extent, 0},
                                               {block.batch.extent, 0},
                                               {block.outer.extent, 0}});
    };
    const bool rounds = slice.is_last && sums_go == SumsGo::rounded;
    KernelBuffer nothing = zeros_as(zeros.type);
    KernelBuffer sums = buffer(operands[kOut], block, kOut);
    KernelBuffer rounded =
        rounds ? buffer(out + out_block.start_of(part)[kOut], out_block.only(part), kOut)
               : zeros_as(kernel.input.bits == 16 ? kernel.input : zeros.type);
    const Epilogue epilogue = slice.is_last ? plan_.epilogue : Epilogue{};
    worker.run(kernel.run, buffer(operands[kA], block, kA),
               panels ? panels->buffer() : buffer(operands[kB], block, kB),
               slice.is_first ? nothing : sums, epilogue.least, rounds, rounds ? nothing : sums,
               rounded);
  }

  const MatmulPlan& plan_;
  bool sums_in_scratch_;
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

// Only a kernel can do an epilogue, so a sum of nothing that has one becomes one product of zeros.
MatmulPlan with_zero_operands(MatmulPlan p) {
  static double zero = 0;  // It begins with the zero of every narrower type.
  for (const MatmulOperand t : {kA, kB}) {
    p.operands[t].data = reinterpret_cast<std::byte*>(&zero);
    for (Loop<3>* const loop : p.loops(p.n, p.m)) loop->strides[t] = 0;
  }
  p.k = Loop<3>::once();
  return p;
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
  if (plan.k.extent == 0) {
    if (plan.epilogue == Epilogue{}) return write_zeros(leader, plan);
    return matmul_cpu(call, with_zero_operands(plan));
  }

  const MatmulMethod method = choose_method(plan, leader.target.isa);
  call.report_kernel(method.kernel.name);
  MatmulPlan p = method.transposed ? plan.transposed() : plan;
  std::optional<StandIn> b;
  if (std::max(std::abs(p.n.strides[kB]), std::abs(p.k.strides[kB])) > kMaxExtent) {
    b.emplace(leader, StandIn::For::input, p.operands[kB], kB, p.loops(p.k, p.n));
  }
  const BlockMultiplier multiplier(method, p);
  for_each_block(leader, p, multiplier.limits(), multiplier);
}

}  // namespace sylvite::runtime
