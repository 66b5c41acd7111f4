#include "runtime/recurrence/selective_cuda.h"

#include <algorithm>
#include <utility>

#include "protocol/recurrence.h"
#include "runtime/dispatch/kernel.h"
#include "tables/selective_chunk_gradient.h"
#include "tables/selective_chunk_output.h"
#include "tables/selective_chunk_states.h"

namespace sylvite::runtime::selective {

namespace {

template <class Table>
const auto& kernel_in(const Table& table, const Worker& worker, DType type) {
  return find_kernel(table, worker.target, {.input = type});
}

// All three pipelines have the same.
std::int64_t chunk_steps(const Worker& worker, DType type) {
  return kernel_in(selective_chunk_states_kernels, worker, type).tile_rows;
}

// A tile is large enough to fill a card, and each of its stages has about 2^24 numbers at most.
// That also keeps its groups and samples within the grid.
TileShape tile_of(const Worker& leader, const Problem& problem) {
  constexpr std::int64_t kMostSteps = 1024, kMostElements = 1 << 24;
  const std::int64_t chunk = chunk_steps(leader, problem.type);
  Place extents = problem.whole.extents;
  const std::int64_t steps = std::clamp(round_up(extents[kStep], chunk), chunk, kMostSteps);
  const std::int64_t channels = kMostElements / steps / ceil_div(extents[kN], chunk);
  extents[kStep] = steps;
  extents[kChannel] = round_up(std::min(extents[kChannel], channels), protocol::kChannelsInBand);
  const std::int64_t groups = std::max<std::int64_t>(channels / extents[kChannel], 1);
  extents[kGroup] = std::min(extents[kGroup], groups);
  extents[kSample] = groups / extents[kGroup];
  return {problem.type, extents};
}

Place with_chunk_ends(Place extents, std::int64_t chunk_steps) {
  extents[kStep] = ceil_div(extents[kStep], chunk_steps) + 1;
  return extents;
}

}  // namespace

ChunkEnds::ChunkEnds(Worker& worker, const TileShape& shape, std::int64_t chunk_steps)
    : worker_(worker),
      chunk_steps_(chunk_steps),
      room_(with_chunk_ends(shape.extents, chunk_steps)),
      ends_(worker, shape.type, states_in_turn_dims(), room_) {}

KernelBuffer ChunkEnds::for_kernel(const Place& extents) {
  const Array result = latest();
  if (std::exchange(latest_, 0) != 0) copy(worker_, result, latest(), room_);
  latest_ = ceil_div(extents[kStep], chunk_steps_);
  return ends_.buffer(with_chunk_ends(extents, chunk_steps_));
}

ChunkStages::ChunkStages(Worker& worker, const TileShape& shape, int prepared_fields,
                         std::int64_t chunk_steps)
    : chunk_steps_(chunk_steps),
      steps_(round_up(shape.extents[kStep], chunk_steps) * shape.extents[kGroup] *
             shape.extents[kSample]),
      prepared_size_(steps_ * shape.extents[kChannel]),
      b_size_(steps_ * shape.extents[kN]),
      prepared_(worker.scratch, shape.type, prepared_fields * prepared_size_),
      b_and_c_(worker.scratch, shape.type, 2 * b_size_) {}

KernelBuffer ChunkStages::prepared(int field, const Place& extents) const {
  return dense(prepared_ + field * prepared_size_, extents[kChannel], chunk_steps_, extents);
}

KernelBuffer ChunkStages::b_or_c(int field, const Place& extents) const {
  return dense(b_and_c_ + field * b_size_, chunk_steps_, extents[kN], extents);
}

KernelBuffer ChunkStages::dense(Elements first, std::int64_t inner, std::int64_t next,
                                const Place& extents) const {
  const Axis chunks{ceil_div(extents[kStep], chunk_steps_), inner * next};
  const Axis groups{extents[kGroup], chunks.extent * chunks.stride};
  return {first,
          {{inner, 1},
           {next, inner},
           chunks,
           groups,
           {extents[kSample], groups.extent * groups.stride}}};
}

TileShape CudaForward::plan(const Worker& leader, const Problem& problem) {
  return tile_of(leader, problem);
}

const char* CudaForward::name(const Worker& worker, DType type) {
  return kernel_in(selective_chunk_output_kernels, worker, type).name;
}

CudaForward::CudaForward(Worker& worker, const TileShape& shape)
    : worker_(worker),
      stages_(worker, shape, 2, chunk_steps(worker, shape.type)),
      starts_(worker, shape, chunk_steps(worker, shape.type)) {}

void CudaForward::advance(const BlockInputs& inputs, const Array& out) {
  const Place& extents = inputs.extents();
  inputs.run(kernel_in(selective_chunk_output_kernels, worker_, out.first.type),
             stages_.prepared(0, extents), stages_.prepared(1, extents), stages_.b_or_c(0, extents),
             stages_.b_or_c(1, extents), starts_.for_kernel(extents), out.buffer(extents));
}

TileShape CudaBackward::plan(const Worker& leader, const Problem& problem) {
  return tile_of(leader, problem);
}

const char* CudaBackward::name(const Worker& worker, DType type) {
  return kernel_in(selective_chunk_gradient_kernels, worker, type).name;
}

CudaBackward::CudaBackward(Worker& worker, const TileShape& shape)
    : worker_(worker),
      stages_(worker, shape, 3, chunk_steps(worker, shape.type)),
      starts_(worker, shape, chunk_steps(worker, shape.type)),
      ends_(worker, shape, chunk_steps(worker, shape.type)),
      of_a_(worker, shape.type, state_dims(), shape.extents) {
  copy(worker, {}, of_a_, shape.extents);
}

void CudaBackward::advance(const BlockInputs& inputs) {
  const Place& extents = inputs.extents();
  inputs.run(kernel_in(selective_chunk_states_kernels, worker_, of_a_.first.type),
             stages_.prepared(0, extents), stages_.prepared(1, extents), stages_.b_or_c(0, extents),
             stages_.b_or_c(1, extents), starts_.for_kernel(extents));
}

void CudaBackward::go_back(const BlockInputs& inputs, const Array& grad_out,
                           const TileGradients& out) {
  const Place& extents = inputs.extents();
  const DType type = of_a_.first.type;
  // It has stride 0 along the chunks, so each adds to the same sums.
  const Array running_of_a{of_a_.first, states_in_turn_dims(), of_a_.strides};
  inputs.run(kernel_in(selective_chunk_gradient_kernels, worker_, type), grad_out.buffer(extents),
             stages_.prepared(0, extents), stages_.prepared(1, extents),
             stages_.prepared(2, extents), stages_.b_or_c(0, extents), stages_.b_or_c(1, extents),
             starts_.for_kernel(extents), ends_.for_kernel(extents),
             running_of_a.buffer(with_chunk_ends(extents, chunk_steps(worker_, type))),
             out.u.buffer(extents), out.delta.buffer(extents), out.z.buffer(extents),
             out.skip.buffer(extents), out.b.buffer(extents), out.c.buffer(extents));
}

}  // namespace sylvite::runtime::selective
