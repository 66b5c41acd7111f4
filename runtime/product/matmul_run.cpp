#include "runtime/product/matmul_run.h"

#include <algorithm>
#include <optional>

#include "runtime/product/matmul_tasks.h"
#include "runtime/product/panels.h"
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
          worker, plan_.adds_to_output ? StandIn::For::input : StandIn::For::output, wide[kOut],
          kOut,
          LoopPointers<3>{&wide_block.n, &wide_block.m, &wide_block.batch, &wide_block.outer});
    }
    const Lease zeros(worker.scratch, accumulator_for(operands[kOut].type), block.n.extent);
    std::fill_n(zeros.data, block.n.extent * zeros.type.bytes(), std::byte{});

    for_each_term(plan_.sums, wide, [&](const Term& term) {
      for (std::int64_t done = 0; done < block.k.extent; done += depth) {
        Slice slice{term.operands + block.k.at(done), wide_block,
                    term.is_first && done == 0 && !plan_.adds_to_output,
                    term.is_last && done + depth >= block.k.extent};
        MatmulBlock& cut = slice.block;
        cut.k.extent = std::min(depth, block.k.extent - done);
        std::optional<StandIn> a;
        if (a_through_scratch) {
          a.emplace(worker, StandIn::For::input, slice.operands[kA], kA,
                    LoopPointers<3>{&cut.k, &cut.m, &cut.batch, &cut.outer}, type_of_a(kernel));
        }
        const BlockSizes task =
            autoscheduled ? kWholeBlock : choose_task_size(kernel, cut, worker.threads());
        worker.parallel_for(cut.count_parts(task), [&](Worker& thread, std::int64_t i) {
          for_each_call(slice, cut.part(task, i),
                        [&](const MatmulKernel& chosen, const BlockPart& part) {
                          run_kernel(thread, chosen, slice, part, zeros, operands[kOut], block);
                        });
        });
      }
    });
    if (sums && sums_go == SumsGo::through_scratch) sums->write_back(worker);
  }

 private:
  // Masks are slow, and a masked panel must be packed. So in the first slice, which only writes,
  // the edge moves back over some of the task's own columns.
  template <class Run>
  void for_each_call(const Slice& slice, const BlockPart& task, Run run) const {
    const std::int64_t columns = task.extents[0];
    const std::int64_t rest = edge == nullptr ? 0 : columns % kernel.tile_columns();
    if (rest == 0) return run(kernel, task);
    BlockPart whole = task, last = task;
    whole.extents[0] = columns - rest;
    if (whole.extents[0] > 0) run(kernel, whole);
    const bool moves_back =
        slice.is_first && columns >= edge->tile_columns() && rest < edge->tile_columns();
    last.extents[0] = moves_back ? edge->tile_columns() : rest;
    last.first[0] += columns - last.extents[0];
    run(*edge, last);
  }

  // `out` and `out_block` are the block's true output.
  void run_kernel(Worker& worker, const MatmulKernel& chosen, const Slice& slice,
                  const BlockPart& part, Elements zeros, Elements out,
                  const MatmulBlock& out_block) const {
    const MatmulBlock block = slice.block.only(part);
    const Operands operands = slice.operands + slice.block.start_of(part);
    std::optional<Panels> panels;
    if (kernel.variant == ProductMethod::packed && !autoscheduled) {
      panels.emplace(worker, chosen, operands[kB], block);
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
    worker.run(chosen.run, buffer(operands[kA], block, kA),
               panels ? panels->buffer() : buffer(operands[kB], block, kB),
               slice.is_first ? nothing : sums, rounds, rounds ? nothing : sums, rounded);
  }

  const MatmulPlan& plan_;
  bool sums_in_scratch_;
};

}  // namespace

void run_method(Worker& leader, const MatmulPlan& plan, const MatmulMethod& method) {
  MatmulPlan p = method.arranged(plan);
  std::optional<StandIn> b;
  if (std::max(std::abs(p.n.strides[kB]), std::abs(p.k.strides[kB])) > kMaxExtent) {
    b.emplace(leader, StandIn::For::input, p.operands[kB], kB, p.loops(p.k, p.n));
  }
  const BlockMultiplier multiplier(method, p);
  for_each_block(leader, p, multiplier.limits(), multiplier);
}

}  // namespace sylvite::runtime
