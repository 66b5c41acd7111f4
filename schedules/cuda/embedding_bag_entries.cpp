#include "generators/bag/embedding_bag_entries.h"

#include "protocol/table_description.h"
#include "schedules/cuda/elementwise.h"
#include "schedules/cuda/first_fault.h"
#include "schedules/passes/cuda/cheap_indices.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

void share_out(Stage stage, const Var& position) {
  const Var x("thread_x"), y("thread_y");
  stage.split(position, position, x, Least::kThreads, TailStrategy::RoundUp)
      .split(x, y, x, Least::kSide)
      .reorder(position, x, y)
      .unroll(position)
      .gpu_threads(x, y);
}

}  // namespace

void schedule_cuda(Least& s, const Preparation& stages, Pipeline pipeline) {
  auto [checked, prepared, described, findings] = stages;
  const Var thread = reduce_in_blocks(s, findings, prepared), word = findings.args()[0];
  findings.unroll(word);
  described.compute_at(findings, thread).store_in(MemoryType::Register).unroll(word);
  described.update().unroll(described.rvars().front());
  s.of_block.compute_at(prepared, s.block).gpu_threads(s.block);
  prepared.split(s.block, s.block, Var("one"), 1, TailStrategy::RoundUp)
      .gpu_blocks(s.block)
      .never_partition_all();
  share_out(prepared, prepared.args()[0]);
  findings.compute_with(prepared, s.block);
  share_out(checked.compute_at(prepared, s.block), checked.args()[0]);
  use_cheap_indices(pipeline);
  keep_pages_wide(pipeline, protocol::kPageBits);
}

void schedule_cuda_sizes(Func spans, Func sizes) {
  spans.compute_at(LoopLevel(sizes, one_thread_each(sizes, sizes.args())))
      .store_in(MemoryType::Register)
      .bound_extent(spans.args()[0], 1);
}

}  // namespace sylvite::generators
