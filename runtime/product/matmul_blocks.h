// Cuts a product into blocks that one call of a kernel, or of a BLAS, can take.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/dispatch/kernel.h"
#include "runtime/product/matmul_plan.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using Operands = std::array<Elements, 3>;

// One call of a kernel.
struct MatmulBlock {
  Loop<3> n, m, batch, outer;
  Loop<3> k;
};

struct BlockLimits {
  std::int64_t columns;
  std::int64_t elements;
  std::int64_t rows;  // In all of the block's matrices.
};

inline constexpr BlockLimits kWholeProduct{
    .columns = kMaxExtent, .elements = INT64_MAX / 2, .rows = INT64_MAX / 2};

inline KernelBuffer buffer(const Operands& operands, const MatmulBlock& block,
                           MatmulOperand operand) {
  const auto axis = [&](const Loop<3>& loop) { return Axis{loop.extent, loop.strides[operand]}; };
  return {operands[operand],
          {axis(operand == kA ? block.k : block.n), axis(operand == kB ? block.k : block.m),
           axis(block.batch), axis(block.outer)}};
}

// Calls visit(operands, is_first) for each of the products that add up to the output.
template <class Visit>
void for_each_term(const Loops<3>& sums, const Operands& operands, Visit visit) {
  for (std::int64_t i = 0; i < iterations(sums); ++i) {
    const Offsets<3> at = offsets_at(sums, i);
    visit(Operands{operands[kA] + at[kA], operands[kB] + at[kB], operands[kOut]}, i == 0);
  }
}

// Calls visit(worker, operands, block) for blocks that cover the output.
template <class Visit>
void for_each_block(Worker& leader, const MatmulPlan& p, const BlockLimits& most, Visit visit) {
  Loops<3> rest = p.batch;
  const auto fits = [](const Loop<3>& loop) { return loop.fits_kernel(); };
  const std::array whole = {p.n, p.m, take_loop(rest, fits), take_loop(rest, fits)};

  std::array<std::int64_t, whole.size()> extents{std::min(p.n.extent, most.columns)};
  std::int64_t blocks = ceil_div(p.n.extent, extents[0]);
  std::int64_t rows = std::min(most.rows, most.elements / extents[0]);
  for (std::size_t d = 1; d < whole.size(); ++d) {
    extents[d] = ceil_div(whole[d].extent, ceil_div(whole[d].extent, rows));
    rows /= extents[d];
    blocks *= ceil_div(whole[d].extent, extents[d]);
  }

  leader.outer_for(blocks * iterations(rest), [&](Worker& worker, std::int64_t i) {
    Offsets<3> at = offsets_at(rest, i / blocks);
    std::array part = whole;
    for (std::size_t d = 0; d < whole.size(); ++d) {
      const std::int64_t pieces = ceil_div(whole[d].extent, extents[d]);
      const std::int64_t first = i % pieces * extents[d];
      i /= pieces;
      part[d].extent = std::min(extents[d], whole[d].extent - first);
      for (int t = 0; t < 3; ++t) at[t] += first * whole[d].strides[t];
    }
    visit(worker,
          Operands{p.operands[kA] + at[kA], p.operands[kB] + at[kB], p.operands[kOut] + at[kOut]},
          MatmulBlock{part[0], part[1], part[2], part[3], p.k});
  });
}

}  // namespace sylvite::runtime
