// A checked call of selective_scan, and how it is cut up. A block is some channels of some samples,
// which one thread takes through all the steps. A tile is some of a block's steps, and is what the
// kernels in selective_cpu.h and selective_cuda.h take.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/recurrence/selective_arrays.h"

namespace sylvite::runtime::selective {

// In the order of sylvite_selective_scan_gradients.
enum Input : std::uint8_t { kU, kDelta, kA, kB, kC, kSkip, kZ, kBias, kInitial, kInputs };
using Arrays = std::array<Array, kInputs>;

struct Problem {
  Arrays inputs;
  bool softplus;
  DType type;  // Of the arithmetic.
  Box whole;

  // Roughly, for one pass.
  [[nodiscard]] double nanoseconds() const {
    double count = 0.3;
    for (const Dim d : {kChannel, kStep, kN, kGroup, kSample}) {
      count *= static_cast<double>(whole.extents[d]);
    }
    return count;
  }
};

// Calls visit(worker, block) for each block of at most these extents.
template <class Visit>
void for_each_block(Worker& leader, const Box& whole, const Place& most, Visit visit) {
  const auto pieces = [&](Dim dim) { return whole.pieces(dim, most[dim]); };
  leader.parallel_for(pieces(kChannel) * pieces(kGroup) * pieces(kSample),
                      [&](Worker& worker, std::int64_t i) {
                        Box block = whole;
                        for (const Dim dim : {kChannel, kGroup, kSample}) {
                          block = block.piece(dim, most[dim], i % pieces(dim));
                          i /= pieces(dim);
                        }
                        visit(worker, block);
                      });
}

// The inputs of one block's kernels.
class BlockInputs {
 public:
  BlockInputs(Worker& worker, const Problem& problem, const Box& block, const TileShape& shape);

  // What only the output needs is left out unless `for_output`.
  void load(const Box& tile, bool for_output);

  // Calls a kernel on the tile that is loaded, with any further arguments.
  template <class Kernel, class... Further>
  void run(const Kernel& kernel, Further&&... further) const {
    worker_.run(kernel.run, buffer(kU), buffer(kDelta), buffer(kZ), buffer(kA), buffer(kB),
                buffer(kC), buffer(kSkip), buffer(kBias), has(kZ), has(kSkip), has(kBias),
                problem_.softplus, further...);
  }

  // Of that tile, as its kernel is told them.
  [[nodiscard]] const Place& extents() const { return extents_; }

 private:
  [[nodiscard]] bool has(Input input) const { return static_cast<bool>(problem_.inputs[input]); }
  [[nodiscard]] KernelBuffer buffer(Input input) const;

  Worker& worker_;
  const Problem& problem_;
  TileShape shape_;
  std::array<std::optional<Staged>, kInitial> staged_;
  Arrays loaded_;
  Place extents_{};
};

// What a tile's gradient kernel writes.
struct TileGradients {
  Array u, delta, z;
  Array skip;  // Each step's share of D's.
  Array b, c;  // Each band's share.
};

// Each returns the name of its main kernel. The outputs are not empty, but any may be absent.
const char* forward(Worker& leader, const Problem& problem, const Array& out,
                    const Array& last_state);
const char* backward(Worker& leader, const Problem& problem, const Array& grad_out,
                     const Array& grad_last_state, const Arrays& gradients);

}  // namespace sylvite::runtime::selective
