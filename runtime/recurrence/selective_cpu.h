// The last step of selective_scan on the CPU: the kernels of
// generators/recurrence/selective_tile.h, and the running sums that they carry from one tile to the
// next.
#pragma once

#include "runtime/recurrence/selective_scan.h"

namespace sylvite::runtime::selective {

class CpuForward {
 public:
  static TileShape plan(const Worker& leader, const Problem& problem);
  static const char* name(const Worker& worker, DType type);

  CpuForward(Worker& worker, const TileShape& shape);

  [[nodiscard]] Array state() const { return state_; }
  void advance(const BlockInputs& inputs, const Array& out) const;

 private:
  Worker& worker_;
  ScratchArray state_, readouts_;
};

class CpuBackward {
 public:
  static TileShape plan(const Worker& leader, const Problem& problem);
  static const char* name(const Worker& worker, DType type);

  CpuBackward(Worker& worker, const TileShape& shape);

  [[nodiscard]] Array state() const { return state_; }
  void advance(const BlockInputs& inputs) const;

  // From the state before the tile, and the gradient of the state after it.
  void go_back(const BlockInputs& inputs, const Array& grad_out, const TileGradients& out) const;
  [[nodiscard]] Array of_state() const { return of_state_; }
  [[nodiscard]] Array of_a() const { return of_a_; }

 private:
  Worker& worker_;
  TileShape shape_;
  ScratchArray state_, of_state_, of_a_;
  Lease sums_;
};

}  // namespace sylvite::runtime::selective
