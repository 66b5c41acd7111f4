// Brings a block's inputs to its kernels, for the forward pass and the backward one alike.
#include "runtime/recurrence/selective_scan.h"

namespace sylvite::runtime::selective {

BlockInputs::BlockInputs(Worker& worker, const Problem& problem, const Box& block,
                         const TileShape& shape)
    : worker_(worker), problem_(problem), shape_(shape) {
  for (int i = 0; i < kInitial; ++i) {
    staged_[i].emplace(worker, Staged::For::input, problem.inputs[i], shape);
  }
  for (const Input i : {kA, kSkip, kBias}) loaded_[i] = staged_[i]->load(block);
}

void BlockInputs::load(const Box& tile, bool for_output) {
  extents_ = shape_.padded(tile.extents);
  for (const Input i : {kU, kDelta, kB}) loaded_[i] = staged_[i]->load(tile);
  for (const Input i : {kC, kZ}) {
    loaded_[i] = for_output ? staged_[i]->load(tile) : staged_[i]->in_kernel(tile);
  }
}

// A kernel refuses a null buffer, so a part of u stands in for an input that the call lacks.
KernelBuffer BlockInputs::buffer(Input input) const {
  if (has(input)) return loaded_[input].buffer(extents_);
  return Array{loaded_[kU].first, problem_.inputs[input].dims, loaded_[kU].strides}.buffer(
      extents_);
}

}  // namespace sylvite::runtime::selective
