#include "generators/embedding_bag_entries.h"

#include "schedules/cuda/cheap_indices.h"
#include "schedules/cuda/elementwise.h"
#include "schedules/cuda/first_fault.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

void share_out(Stage stage, const Var& position) {
  const Var x("thread_x"), y("thread_y");
  stage.split(position, position, x, Least::kSide * Least::kSide, TailStrategy::RoundUp)
      .split(x, y, x, Least::kSide)
      .reorder(position, x, y)
      .unroll(position)
      .gpu_threads(x, y);
}

}  // namespace

void schedule_cuda(Least& s, Func checked, Func prepared, Func earliest, Pipeline pipeline) {
  reduce_in_blocks(s, earliest, prepared);
  s.of_stretch.compute_at(prepared, s.stretch).gpu_threads(s.stretch);
  prepared.split(s.stretch, s.stretch, Var("one"), 1, TailStrategy::RoundUp)
      .gpu_blocks(s.stretch)
      .never_partition_all();
  share_out(prepared, prepared.args()[0]);
  earliest.compute_with(prepared, s.stretch);
  share_out(checked.compute_at(prepared, s.stretch), checked.args()[0]);
  use_cheap_indices(pipeline);
}

void schedule_cuda_sizes(Func spans, Func sizes) {
  spans.compute_at(sizes, one_thread_each(sizes, sizes.args()))
      .store_in(MemoryType::Register)
      .bound_extent(spans.args()[0], 1);
}

}  // namespace sylvite::generators
