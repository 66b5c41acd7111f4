// Takes each block through its tiles from the first to the last, on either device.
#include "runtime/recurrence/selective_cpu.h"
#include "runtime/recurrence/selective_cuda.h"
#include "runtime/recurrence/selective_scan.h"

namespace sylvite::runtime::selective {

namespace {

template <class Kernels>
const char* forward_with(Worker& leader, const Problem& p, const Array& out,
                         const Array& last_state) {
  const TileShape most = Kernels::plan(leader, p);
  for_each_block(leader, p.whole, most.extents, [&](Worker& worker, const Box& block) {
    const TileShape shape = most.within(block);
    const std::int64_t steps = most.extents[kStep];
    Kernels kernels(worker, shape);
    BlockInputs inputs(worker, p, block, shape);
    const Staged output(worker, Staged::For::output, out, shape);
    copy(worker, p.inputs[kInitial].at(block.first), kernels.state(), block.extents);
    for (std::int64_t i = 0; i < block.pieces(kStep, steps); ++i) {
      const Box tile = block.piece(kStep, steps, i);
      inputs.load(tile, true);
      kernels.advance(inputs, output.in_kernel(tile));
      output.store(tile);
    }
    if (last_state) copy(worker, kernels.state(), last_state.at(block.first), block.extents);
  });
  return Kernels::name(leader, p.type);
}

}  // namespace

const char* forward(Worker& leader, const Problem& problem, const Array& out,
                    const Array& last_state) {
  leader.expect_work(problem.nanoseconds());
  return (leader.on_cuda() ? forward_with<CudaForward> : forward_with<CpuForward>)(leader, problem,
                                                                                   out, last_state);
}

}  // namespace sylvite::runtime::selective
