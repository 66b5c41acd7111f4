// selective_scan's tensors once they are checked. All have strides in the same few dimensions, so
// one box names a part of each, and one class brings that part to a kernel.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/dispatch/kernel_buffer.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime::selective {

// A channel is counted within its group, and a band is protocol::kChannelsInBand of them. An array
// has kOne in the place of a dimension that it lacks.
enum Dim : std::uint8_t { kChannel, kStep, kN, kBand, kGroup, kSample, kOne, kDims };
using Place = Offsets<kDims>;

// An array's dimensions, in the order that its kernel takes them.
using Dims = SmallVector<Dim, 5>;
inline Dims sequence_dims() { return {kChannel, kStep, kGroup, kSample}; }
inline Dims b_dims() { return {kStep, kN, kGroup, kSample}; }
inline Dims state_dims() { return {kChannel, kN, kGroup, kSample}; }
inline Dims states_in_turn_dims() { return {kChannel, kN, kStep, kGroup, kSample}; }

struct Box {
  Place first, extents;

  [[nodiscard]] std::int64_t pieces(Dim dim, std::int64_t most) const {
    return ceil_div(extents[dim], most);
  }
  // The piece with this number, when the box is cut along `dim`. Its bands follow its channels.
  [[nodiscard]] Box piece(Dim dim, std::int64_t most, std::int64_t number) const;
};

struct Array {
  Elements first{};  // Its data is null if the call lacks it, or if it is empty.
  Dims dims;
  Place strides{};

  explicit operator bool() const { return first.data != nullptr; }
  // The array from that corner on.
  [[nodiscard]] Array at(const Place& corner) const;
  // One of an array of states in turn.
  [[nodiscard]] Array state_at(std::int64_t step) const {
    return {first + step * strides[kStep], state_dims(), strides};
  }
  [[nodiscard]] KernelBuffer buffer(const Place& extents) const;
};

// `from` may be absent, and then stands for zeros. One of the two is f32 or f64.
void copy(Worker& worker, const Array& from, const Array& to, const Place& extents);

// Sums over the dimensions that `to` lacks, or is broadcast along.
void sum(Worker& worker, const Array& from, const Array& to, const Place& extents, bool adds);

// Dense scratch in f32 or f64, with room for these extents.
class ScratchArray : public Array {
 public:
  ScratchArray(Worker& worker, DType type, const Dims& dims, const Place& extents);

  // For the CPU alone.
  void fill_with_zeros() const;

 private:
  std::int64_t count_;
  Lease storage_;
};

// What one kernel call takes. On the CPU its channels come in whole strips, and are contiguous.
struct TileShape {
  DType type;
  Place extents;
  std::int64_t strip = 1;

  // No larger than it has to be for this block.
  [[nodiscard]] TileShape within(const Box& block) const;
  // The extents that a kernel is told of.
  [[nodiscard]] Place padded(Place tile) const {
    tile[kChannel] = round_up(tile[kChannel], strip);
    return tile;
  }
};

// One tensor's way to the kernels, a tile at a time: through scratch, unless they can address it.
class Staged {
 public:
  enum class For : bool { input, output };

  // An absent input gets no scratch. An absent output does, since a kernel writes all of them.
  Staged(Worker& worker, For role, const Array& whole, const TileShape& shape);

  [[nodiscard]] Array in_kernel(const Box& tile) const;
  [[nodiscard]] Array load(const Box& tile) const;
  void store(const Box& tile) const;

 private:
  Worker& worker_;
  Array whole_;
  std::optional<ScratchArray> scratch_;
};

}  // namespace sylvite::runtime::selective
