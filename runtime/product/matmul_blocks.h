// Between the plan and the kernels: cuts a product into blocks that one call of a kernel, or of a
// BLAS, can take.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/dispatch/kernel.h"
#include "runtime/product/matmul_plan.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using Operands = std::array<Elements, 3>;

// A number for each of the output's loops: n, m, batch and outer.
using BlockSizes = std::array<std::int64_t, 4>;

struct BlockPart {
  BlockSizes first, extents;
};

// One call of a kernel.
struct MatmulBlock {
  Loop<3> n, m, batch, outer;
  Loop<3> k;

  // How many parts of at most these sizes cover the block, and which of them has the number i.
  [[nodiscard]] std::int64_t count_parts(const BlockSizes& most) const;
  [[nodiscard]] BlockPart part(const BlockSizes& most, std::int64_t i) const;

  [[nodiscard]] MatmulBlock only(const BlockPart& part) const;
  [[nodiscard]] Offsets<3> start_of(const BlockPart& part) const;
};

struct BlockLimits {
  std::int64_t columns;
  std::int64_t elements;
  std::int64_t rows;  // In all of the block's matrices.
};

inline constexpr BlockLimits kWholeProduct{
    .columns = kMaxExtent, .elements = INT64_MAX / 2, .rows = INT64_MAX / 2};

inline KernelBuffer buffer(Elements first, const MatmulBlock& block, MatmulOperand operand) {
  const auto axis = [&](const Loop<3>& loop) { return Axis{loop.extent, loop.strides[operand]}; };
  return {first,
          {axis(operand == kA ? block.k : block.n), axis(operand == kB ? block.k : block.m),
           axis(block.batch), axis(block.outer)}};
}

// One of the products that add up to the output.
struct Term {
  Operands operands;
  bool is_first;
  bool is_last;
};

template <class Visit>
void for_each_term(const Loops<3>& sums, const Operands& operands, Visit visit) {
  for (std::int64_t i = 0, count = iterations(sums); i < count; ++i) {
    visit(Term{operands + offsets_at(sums, i), i == 0, i == count - 1});
  }
}

// Sizes that keep to the limits, and leave no part much smaller than the others.
BlockSizes even_sizes(const MatmulBlock& whole, const BlockLimits& most);

// Calls visit(worker, operands, block) for blocks that cover the output.
template <class Visit>
void for_each_block(Worker& leader, const MatmulPlan& p, const BlockLimits& most, Visit visit) {
  Loops<3> rest = p.batch;
  const auto fits = [](const Loop<3>& loop) { return loop.fits_kernel(); };
  const MatmulBlock whole{p.n, p.m, take_loop(rest, fits), take_loop(rest, fits), p.k};
  const BlockSizes sizes = even_sizes(whole, most);
  const std::int64_t blocks = whole.count_parts(sizes);
  leader.outer_for(blocks * iterations(rest), [&](Worker& worker, std::int64_t i) {
    const BlockPart part = whole.part(sizes, i % blocks);
    visit(worker, p.operands + offsets_at(rest, i / blocks) + whole.start_of(part),
          whole.only(part));
  });
}

}  // namespace sylvite::runtime
