// Each block goes through its tiles twice. The first time it keeps only the state that starts each.
// The second time it goes from the last to the first, and its kernel works the other states out
// again.
#include <array>
#include <optional>

#include "runtime/recurrence/selective_cpu.h"
#include "runtime/recurrence/selective_cuda.h"
#include "runtime/recurrence/selective_scan.h"

namespace sylvite::runtime::selective {

namespace {

// Several blocks have a share in each of these gradients. They are added in a fixed order at the
// end.
constexpr std::array kShared = {kA, kB, kC, kSkip, kBias};

Dims dims_of_shares(Input input) {
  if (input == kB || input == kC) return {kStep, kN, kBand, kGroup, kSample};
  return {kChannel, input == kA ? kN : kOne, kGroup, kSample};
}

// Keeps the state before each tile but the last, whose own is left in the kernels.
template <class Kernels>
void find_starts(Worker& worker, Kernels& kernels, BlockInputs& inputs, const Box& block,
                 std::int64_t steps, const Array& starts) {
  for (std::int64_t i = 0; i + 1 < block.pieces(kStep, steps); ++i) {
    copy(worker, kernels.state(), starts.state_at(i), block.extents);
    inputs.load(block.piece(kStep, steps, i), false);
    kernels.advance(inputs);
  }
}

// `outputs` has the shares in place of those gradients.
template <class Kernels>
void go_through(Worker& worker, const Problem& p, const Box& block, const TileShape& most,
                const Array& grad_out, const Array& grad_last_state, const Arrays& outputs) {
  const TileShape shape = most.within(block);
  const std::int64_t steps = most.extents[kStep], tiles = block.pieces(kStep, steps);
  Kernels kernels(worker, shape);
  BlockInputs inputs(worker, p, block, shape);
  Place each_start = block.extents;
  each_start[kStep] = std::max<std::int64_t>(tiles - 1, 0);
  const ScratchArray starts(worker, p.type, states_in_turn_dims(), each_start);
  copy(worker, p.inputs[kInitial].at(block.first), kernels.state(), block.extents);
  find_starts(worker, kernels, inputs, block, steps, starts);

  const auto output = [&](const Array& whole) {
    return Staged(worker, Staged::For::output, whole, shape);
  };
  const Staged incoming(worker, Staged::For::input, grad_out, shape);
  const Staged u = output(outputs[kU]), delta = output(outputs[kDelta]), z = output(outputs[kZ]);
  const Staged skip = output({.dims = sequence_dims()});
  const Staged b = output(outputs[kB]), c = output(outputs[kC]);
  copy(worker, grad_last_state.at(block.first), kernels.of_state(), block.extents);
  for (std::int64_t i = tiles - 1; i >= 0; --i) {
    const Box tile = block.piece(kStep, steps, i);
    const bool follows_others = i < tiles - 1;
    if (follows_others) copy(worker, starts.state_at(i), kernels.state(), block.extents);
    inputs.load(tile, true);
    const TileGradients found{u.in_kernel(tile),    delta.in_kernel(tile), z.in_kernel(tile),
                              skip.in_kernel(tile), b.in_kernel(tile),     c.in_kernel(tile)};
    kernels.go_back(inputs, incoming.load(tile), found);
    for (const Staged* const each : {&u, &delta, &z, &b, &c}) each->store(tile);
    for (const auto& [terms, input] :
         {std::pair(found.skip, kSkip), std::pair(found.delta, kBias)}) {
      if (!outputs[input]) continue;
      sum(worker, terms, outputs[input].at(block.first), tile.extents, follows_others);
    }
  }
  for (const auto& [found, input] :
       {std::pair(kernels.of_a(), kA), std::pair(kernels.of_state(), kInitial)}) {
    if (outputs[input]) copy(worker, found, outputs[input].at(block.first), block.extents);
  }
}

template <class Kernels>
const char* backward_with(Worker& leader, const Problem& p, const Array& grad_out,
                          const Array& grad_last_state, const Arrays& gradients) {
  Arrays outputs = gradients;
  std::array<std::optional<ScratchArray>, kInputs> shares;
  for (const Input input : kShared) {
    outputs[input] = {.dims = dims_of_shares(input)};
    if (!gradients[input]) continue;
    if (p.whole.extents[kStep] == 0) {
      copy(leader, {}, gradients[input], p.whole.extents);
    } else {
      outputs[input] = shares[input].emplace(leader, p.type, outputs[input].dims, p.whole.extents);
    }
  }
  const TileShape most = Kernels::plan(leader, p);
  for_each_block(leader, p.whole, most.extents, [&](Worker& worker, const Box& block) {
    go_through<Kernels>(worker, p, block, most, grad_out, grad_last_state, outputs);
  });
  for (const Input input : kShared) {
    if (shares[input]) sum(leader, outputs[input], gradients[input], p.whole.extents, false);
  }
  return Kernels::name(leader, p.type);
}

}  // namespace

const char* backward(Worker& leader, const Problem& problem, const Array& grad_out,
                     const Array& grad_last_state, const Arrays& gradients) {
  leader.expect_work(4 * problem.nanoseconds());
  return (leader.on_cuda()
              ? backward_with<CudaBackward>
              : backward_with<CpuBackward>)(leader, problem, grad_out, grad_last_state, gradients);
}

}  // namespace sylvite::runtime::selective
