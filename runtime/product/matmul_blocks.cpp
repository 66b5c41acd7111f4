#include "runtime/product/matmul_blocks.h"

#include <algorithm>

namespace sylvite::runtime {

namespace {

constexpr std::array kLoops = {&MatmulBlock::n, &MatmulBlock::m, &MatmulBlock::batch,
                               &MatmulBlock::outer};

// Most loops are not cut at all, and divisions would be much of a small call.
std::int64_t pieces(std::int64_t extent, std::int64_t most) {
  return extent <= most ? 1 : ceil_div(extent, most);
}

}  // namespace

std::int64_t MatmulBlock::count_parts(const BlockSizes& most) const {
  std::int64_t count = 1;
  for (std::size_t d = 0; d < kLoops.size(); ++d)
    count *= pieces((this->*kLoops[d]).extent, most[d]);
  return count;
}

BlockPart MatmulBlock::part(const BlockSizes& most, std::int64_t i) const {
  BlockPart part{};
  for (std::size_t d = 0; d < kLoops.size(); ++d) {
    const std::int64_t extent = (this->*kLoops[d]).extent;
    if (const std::int64_t count = pieces(extent, most[d]); count > 1) {
      part.first[d] = i % count * most[d];
      i /= count;
    }
    part.extents[d] = std::min(most[d], extent - part.first[d]);
  }
  return part;
}

MatmulBlock MatmulBlock::only(const BlockPart& part) const {
  MatmulBlock smaller = *this;
  for (std::size_t d = 0; d < kLoops.size(); ++d) (smaller.*kLoops[d]).extent = part.extents[d];
  return smaller;
}

Offsets<3> MatmulBlock::start_of(const BlockPart& part) const {
  Offsets<3> start{};
  for (std::size_t d = 0; d < kLoops.size(); ++d) {
    for (int t = 0; t < 3; ++t) start[t] += part.first[d] * (this->*kLoops[d]).strides[t];
  }
  return start;
}

BlockSizes even_sizes(const MatmulBlock& whole, const BlockLimits& most) {
  BlockSizes sizes{std::min(whole.n.extent, most.columns)};
  std::int64_t rows = std::min(most.rows, most.elements / sizes[0]);
  for (std::size_t d = 1; d < kLoops.size(); ++d) {
    const std::int64_t extent = (whole.*kLoops[d]).extent;
    sizes[d] = extent <= rows ? extent : ceil_div(extent, ceil_div(extent, rows));
    rows /= sizes[d];
  }
  return sizes;
}

}  // namespace sylvite::runtime
