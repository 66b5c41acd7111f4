// After its checks, a call of linear becomes a plan, which one of these functions runs.
#pragma once

#include <array>
#include <optional>

#include "protocol/linear.h"
#include "runtime/context/call.h"
#include "runtime/linear/packed_weight.h"
#include "runtime/staging/stand_in.h"

namespace sylvite::runtime {

// out = activation(sums + input x weight + bias) + residual
struct LinearPlan {
  // Positions in `tensors`, and in a loop's strides. The sums are those of an earlier kernel.
  enum Part : std::uint8_t { kInput, kSums, kBias, kResidual, kOutput, kParts };

  std::array<Elements, kParts> tensors;  // With null data for one that the call lacks.
  Loop<kParts> columns;                  // The input stays put.
  Loop<kParts> depth;                    // Only the input moves.
  Loops<kParts> rows;
  protocol::Activation activation;

  [[nodiscard]] bool has(Part t) const { return tensors[t].data != nullptr; }
  [[nodiscard]] bool has_epilogue() const {
    return has(kBias) || has(kResidual) || activation != protocol::Activation::none;
  }

  // Puts dense, wide scratch in the place of one tensor.
  void stage(std::optional<StandIn>& stand_in, Worker& worker, Part t, StandIn::For role) {
    LoopPointers<kParts> loops{t == kInput ? &depth : &columns};
    for (Loop<kParts>& loop : rows) loops.push_back(&loop);
    stand_in.emplace(worker, role, tensors[t], t, loops);
  }

  // Moves each tensor that the call has.
  void advance(const Offsets<kParts>& offsets) {
    for (int t = 0; t < kParts; ++t) {
      if (tensors[t].data != nullptr) tensors[t] = tensors[t] + offsets[t];
    }
  }
};

// Has the product engine make the sums: in the output if that is wide or needs no more, and
// otherwise in `scratch`. The plan is left with a depth of 0, for its epilogue.
void multiply_apart(Call& call, LinearPlan& plan, const PlainWeight& weight, bool allow_tf32,
                    std::optional<StandIn>& scratch);

// Returns the kernel's name.
const char* linear_packed(Worker& leader, LinearPlan plan, const PackedWeight& weight);

void linear_cpu(Call& call, LinearPlan plan, const PlainWeight& weight);
void linear_cuda(Call& call, LinearPlan plan, const PlainWeight& weight, bool allow_tf32);

}  // namespace sylvite::runtime
