#include "runtime/recurrence/selective_cpu.h"

#include <algorithm>
#include <cstring>

#include "protocol/recurrence.h"
#include "runtime/dispatch/kernel.h"
#include "tables/selective_tile.h"
#include "tables/selective_tile_gradient.h"
#include "tables/selective_tile_states.h"

namespace sylvite::runtime::selective {

namespace {

template <class Table>
const auto& kernel_in(const Table& table, const Worker& worker, DType type) {
  return find_kernel(table, worker.target, {.input = type});
}

template <class Kernel>
TileShape tile_of(const Kernel& kernel, const Problem& problem, std::int64_t channels) {
  Place extents = problem.whole.extents;
  extents[kChannel] = channels;
  extents[kStep] = kernel.tile_rows;
  extents[kGroup] = extents[kSample] = 1;
  return {problem.type, extents, kernel.tile_columns()};
}

// One slot for each channel and n, which every step updates.
KernelBuffer running(const Array& state, const Place& extents) {
  return {state.first,
          {{extents[kChannel], 1}, {extents[kStep], 0}, {extents[kN], state.strides[kN]}}};
}

KernelBuffer plane(const Array& array, const Place& extents) {
  const Dim inner = array.dims[0], outer = array.dims[1];
  return {array.first, {{extents[inner], 1}, {extents[outer], array.strides[outer]}}};
}

// How many numbers the gradient's sums over n take, and each of its two sums over the strips.
std::int64_t over_n(const Place& extents) { return extents[kChannel] * extents[kStep]; }
std::int64_t over_strips(const Place& extents, std::int64_t strip) {
  return strip * extents[kStep] * extents[kN];
}

}  // namespace

// The output does not depend on how the channels are cut, so this may count the threads.
TileShape CpuForward::plan(const Worker& leader, const Problem& problem) {
  constexpr std::int64_t kElementsInTile = 4096, kBlocksForEachThread = 2;
  const auto& kernel = kernel_in(selective_tile_kernels, leader, problem.type);
  const Place& whole = problem.whole.extents;
  const std::int64_t rows =
      std::max(std::min<std::int64_t>(whole[kStep], kernel.tile_rows), whole[kN]);
  const std::int64_t fewest_pieces =
      leader.threads() == 1
          ? 1
          : ceil_div(kBlocksForEachThread * leader.threads(), whole[kGroup] * whole[kSample]);
  const std::int64_t pieces =
      std::max(fewest_pieces, ceil_div(whole[kChannel] * rows, kElementsInTile));
  return tile_of(kernel, problem,
                 round_up(ceil_div(whole[kChannel], pieces), kernel.tile_columns()));
}

const char* CpuForward::name(const Worker& worker, DType type) {
  return kernel_in(selective_tile_kernels, worker, type).name;
}

CpuForward::CpuForward(Worker& worker, const TileShape& shape)
    : worker_(worker),
      state_(worker, shape.type, state_dims(), shape.padded(shape.extents)),
      readouts_(worker, shape.type, sequence_dims(), shape.padded(shape.extents)) {
  state_.fill_with_zeros();
}

void CpuForward::advance(const BlockInputs& inputs, const Array& out) const {
  const Place& extents = inputs.extents();
  readouts_.fill_with_zeros();
  KernelBuffer readouts(
      readouts_.first,
      {{extents[kChannel], 1}, {extents[kStep], readouts_.strides[kStep]}, {extents[kN], 0}});
  inputs.run(kernel_in(selective_tile_kernels, worker_, state_.first.type),
             running(state_, extents), readouts, plane(out, extents));
}

TileShape CpuBackward::plan(const Worker& leader, const Problem& problem) {
  return tile_of(kernel_in(selective_tile_gradient_kernels, leader, problem.type), problem,
                 protocol::kChannelsInBand);
}

const char* CpuBackward::name(const Worker& worker, DType type) {
  return kernel_in(selective_tile_gradient_kernels, worker, type).name;
}

CpuBackward::CpuBackward(Worker& worker, const TileShape& shape)
    : worker_(worker),
      shape_(shape),
      state_(worker, shape.type, state_dims(), shape.padded(shape.extents)),
      of_state_(worker, shape.type, state_dims(), shape.padded(shape.extents)),
      of_a_(worker, shape.type, state_dims(), shape.padded(shape.extents)),
      sums_(worker.scratch, shape.type,
            3 * over_n(shape.padded(shape.extents)) + 2 * over_strips(shape.extents, shape.strip)) {
  for (const ScratchArray* const each : {&state_, &of_state_, &of_a_}) each->fill_with_zeros();
}

void CpuBackward::advance(const BlockInputs& inputs) const {
  inputs.run(kernel_in(selective_tile_states_kernels, worker_, shape_.type),
             running(state_, inputs.extents()));
}

void CpuBackward::go_back(const BlockInputs& inputs, const Array& grad_out,
                          const TileGradients& out) const {
  const Place& extents = inputs.extents();
  const std::int64_t lanes = shape_.strip, steps = extents[kStep], run = lanes * steps;
  const auto sums = [&](Elements first, const Offsets<3>& strides) {
    return KernelBuffer(first, {{lanes, 1},
                                {steps, strides[0]},
                                {extents[kN], strides[1]},
                                {extents[kChannel] / lanes, strides[2]}});
  };
  const auto carried = [&](const Array& each) {
    return sums(each.first, {0, each.strides[kN], lanes});
  };
  const auto for_step = [&](int i) { return sums(sums_ + i * over_n(extents), {lanes, 0, run}); };
  const std::int64_t for_steps = 3 * over_n(extents), each = over_strips(extents, lanes);
  const auto for_n = [&](int i) { return sums(sums_ + for_steps + i * each, {lanes, run, 0}); };

  std::memset(sums_.data, 0, (for_steps + 2 * each) * shape_.type.bytes());
  inputs.run(kernel_in(selective_tile_gradient_kernels, worker_, shape_.type),
             grad_out.buffer(extents), state_.buffer(extents), carried(of_state_), carried(of_a_),
             for_step(0), for_step(1), for_step(2), for_n(0), for_n(1), plane(out.u, extents),
             plane(out.delta, extents), plane(out.z, extents), plane(out.skip, extents),
             plane(out.b, extents), plane(out.c, extents));
}

}  // namespace sylvite::runtime::selective
