#include "runtime/recurrence/selective_arrays.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "protocol/recurrence.h"
#include "runtime/recurrence/sum_products.h"
#include "runtime/staging/convert.h"

namespace sylvite::runtime::selective {

namespace {

Loops<2> loops_over(const Dims& dims, const Array& from, const Array& to, const Place& extents) {
  Loops<2> loops;
  for (const Dim d : dims) loops.push_back({extents[d], {from.strides[d], to.strides[d]}});
  return loops;
}

std::int64_t lay_out(Array& array, const Place& extents, bool on_cpu) {
  // Rows a large power of two apart would all fall in a few of the cache's sets.
  constexpr std::int64_t kCrowded = 64, kSkew = 16;
  std::int64_t count = 1;
  for (const Dim d : array.dims) {
    const bool is_skewed = on_cpu && d == kChannel && extents[d] % kCrowded == 0;
    array.strides[d] = std::exchange(count, count * (extents[d] + (is_skewed ? kSkew : 0)));
  }
  return count;
}

bool is_addressable(const Worker& worker, const Array& array, const TileShape& shape) {
  // On the CPU, copying channels also pads them, and brings them together for the cache.
  const bool suits_cpu = array.dims[0] != kChannel && array.strides[array.dims[0]] == 1;
  return array && array.first.type == shape.type && (worker.on_cuda() || suits_cpu) &&
         Loop<kDims>{1, array.strides}.fits_kernel();
}

}  // namespace

Box Box::piece(Dim dim, std::int64_t most, std::int64_t number) const {
  Box part = *this;
  part.first[dim] += number * most;
  part.extents[dim] = std::min(most, extents[dim] - number * most);
  part.first[kBand] = part.first[kChannel] / protocol::kChannelsInBand;
  part.extents[kBand] = ceil_div(part.extents[kChannel], protocol::kChannelsInBand);
  return part;
}

Array Array::at(const Place& corner) const {
  Array part = *this;
  if (!*this) return part;
  for (const Dim d : dims) part.first = part.first + corner[d] * strides[d];
  return part;
}

KernelBuffer Array::buffer(const Place& extents) const {
  const auto axis = [&](int i) { return Axis{extents[dims[i]], strides[dims[i]]}; };
  if (dims.size() == 4) return {first, {axis(0), axis(1), axis(2), axis(3)}};
  return {first, {axis(0), axis(1), axis(2), axis(3), axis(4)}};
}

void copy(Worker& worker, const Array& from, const Array& to, const Place& extents) {
  if (from) return convert(worker, from.first, to.first, loops_over(to.dims, from, to, extents));
  Loops<1> loops;
  for (const Dim d : to.dims) loops.push_back({extents[d], {to.strides[d]}});
  write_empty_sums(worker, to.first, loops);
}

void sum(Worker& worker, const Array& from, const Array& to, const Place& extents, bool adds) {
  sum_terms(worker, from.first, to.first, loops_over(from.dims, from, to, extents), adds);
}

ScratchArray::ScratchArray(Worker& worker, DType type, const Dims& dims, const Place& extents)
    : Array{.dims = dims},
      count_(lay_out(*this, extents, !worker.on_cuda())),
      storage_(worker.scratch, type, count_) {
  first = storage_;
}

void ScratchArray::fill_with_zeros() const {
  std::memset(first.data, 0, count_ * first.type.bytes());
}

TileShape TileShape::within(const Box& block) const {
  TileShape shape = *this;
  for (int d = 0; d < kDims; ++d) shape.extents[d] = std::min(extents[d], block.extents[d]);
  return shape;
}

Staged::Staged(Worker& worker, For role, const Array& whole, const TileShape& shape)
    : worker_(worker), whole_(whole) {
  if (is_addressable(worker, whole, shape) || (role == For::input && !whole)) return;
  const Place room = shape.padded(shape.extents);
  scratch_.emplace(worker, shape.type, whole.dims, room);
  // Channels that pad a strip must add nothing to the sums across it.
  if (role == For::input && room != shape.extents) scratch_->fill_with_zeros();
}

Array Staged::in_kernel(const Box& tile) const {
  return scratch_ ? Array(*scratch_) : whole_.at(tile.first);
}

Array Staged::load(const Box& tile) const {
  if (scratch_) copy(worker_, whole_.at(tile.first), *scratch_, tile.extents);
  return in_kernel(tile);
}

void Staged::store(const Box& tile) const {
  if (scratch_ && whole_) copy(worker_, *scratch_, whole_.at(tile.first), tile.extents);
}

}  // namespace sylvite::runtime::selective
