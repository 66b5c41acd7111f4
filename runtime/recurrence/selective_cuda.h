// The last step of selective_scan on CUDA: the pipelines of
// generators/recurrence/selective_chunks.h, and the scratch for their stages. Each class has the
// members of its twin in selective_cpu.h.
#pragma once

#include <cstdint>

#include "runtime/recurrence/selective_scan.h"

namespace sylvite::runtime::selective {

// A state, or its gradient, at each end of each of a tile's chunks. A kernel starts from the first,
// and leaves its result in the last.
class ChunkEnds {
 public:
  ChunkEnds(Worker& worker, const TileShape& shape, std::int64_t chunk_steps);

  [[nodiscard]] Array latest() const { return ends_.state_at(latest_); }
  // Moves the latest to the front, for a kernel that is about to take this tile.
  KernelBuffer for_kernel(const Place& extents);

 private:
  Worker& worker_;
  std::int64_t chunk_steps_;
  Place room_;
  ScratchArray ends_;  // Its steps are chunks.
  std::int64_t latest_ = 0;
};

// The stages that every pipeline starts with.
class ChunkStages {
 public:
  ChunkStages(Worker& worker, const TileShape& shape, int prepared_fields,
              std::int64_t chunk_steps);

  [[nodiscard]] KernelBuffer prepared(int field, const Place& extents) const;
  [[nodiscard]] KernelBuffer b_or_c(int field, const Place& extents) const;

 private:
  [[nodiscard]] KernelBuffer dense(Elements first, std::int64_t inner, std::int64_t next,
                                   const Place& extents) const;

  std::int64_t chunk_steps_, steps_;  // A tile's, in whole chunks of all its groups and samples.
  std::int64_t prepared_size_, b_size_;
  Lease prepared_, b_and_c_;
};

class CudaForward {
 public:
  static TileShape plan(const Worker& leader, const Problem& problem);
  static const char* name(const Worker& worker, DType type);

  CudaForward(Worker& worker, const TileShape& shape);

  [[nodiscard]] Array state() const { return starts_.latest(); }
  void advance(const BlockInputs& inputs, const Array& out);

 private:
  Worker& worker_;
  ChunkStages stages_;
  ChunkEnds starts_;
};

class CudaBackward {
 public:
  static TileShape plan(const Worker& leader, const Problem& problem);
  static const char* name(const Worker& worker, DType type);

  CudaBackward(Worker& worker, const TileShape& shape);

  [[nodiscard]] Array state() const { return starts_.latest(); }
  void advance(const BlockInputs& inputs);

  void go_back(const BlockInputs& inputs, const Array& grad_out, const TileGradients& out);
  [[nodiscard]] Array of_state() const { return ends_.latest(); }
  [[nodiscard]] Array of_a() const { return of_a_; }

 private:
  Worker& worker_;
  ChunkStages stages_;
  ChunkEnds starts_, ends_;
  ScratchArray of_a_;
};

}  // namespace sylvite::runtime::selective
