#include "runtime/product/panels.h"

#include <cstdlib>

#include "runtime/core/processor.h"
#include "tables/panels.h"

namespace sylvite::runtime {

namespace {

DType panel_type(const ProductKernelInfo& kernel) {
  if (kernel.form == Grouping::plain) return accumulator_for(kernel.input);
  if (kernel.form == Grouping::quads) return kOnArm ? i8 : u8;
  return kernel.input == i8 ? DType{SYLVITE_INT, 16} : kernel.input;
}

std::int64_t distinct(const Loop<3>& loop) { return loop.strides[kB] == 0 ? 1 : loop.extent; }

}  // namespace

bool can_serve_as_panels(const ProductKernelInfo& kernel, const Loop<3>& n, const Loop<3>& m,
                         const Loop<3>& k, MatmulOperand b) {
  if (kernel.form != Grouping::plain || kernel.input != panel_type(kernel) || n.strides[b] != 1)
    return false;
  const std::int64_t row_bytes = std::abs(k.strides[b]) * kernel.input.bytes();
  // All that b spans then stays in the first-level cache, and no two of its lines compete there.
  constexpr std::int64_t kCachedBytes = 16 << 10;
  // Or b is about as narrow as a panel, or is read too seldom to repay a copy.
  constexpr std::int64_t kNearbyBytes = 512;
  return k.extent * row_bytes <= kCachedBytes || row_bytes <= kernel.tile_bytes() ||
         (m.extent <= 2 * kernel.tile_rows && row_bytes <= kNearbyBytes);
}

bool needs_no_packing(const ProductKernelInfo& kernel, const MatmulBlock& block) {
  return block.n.extent % kernel.tile_columns() == 0 &&
         can_serve_as_panels(kernel, block.n, block.m, block.k, kB);
}

std::int64_t panel_bytes(const ProductKernelInfo& kernel, std::int64_t columns,
                         std::int64_t depth) {
  return ceil_div(columns, kernel.tile_columns()) * ceil_div(depth, group_size(kernel)) *
         kernel.tile_bytes();
}

Panels::Panels(Worker& worker, const ProductKernelInfo& kernel, Elements b,
               const MatmulBlock& block)
    : storage_(worker.scratch, u8,
               needs_no_packing(kernel, block)
                   ? 0
                   : panel_bytes(kernel, block.n.extent, block.k.extent) * distinct(block.batch) *
                         distinct(block.outer)) {
  if (storage_.data == nullptr) {
    const std::int64_t width = kernel.tile_columns();
    const auto of_b = [](const Loop<3>& loop) { return Axis{loop.extent, loop.strides[kB]}; };
    buffer_.describe(b, {{1, 1},
                         {width, 1},
                         of_b(block.k),
                         {block.n.extent / width, width},
                         of_b(block.batch),
                         of_b(block.outer)});
    return;
  }
  const auto after = [](Axis inner, std::int64_t extent) {
    return Axis{extent, inner.extent * inner.stride};
  };
  const Axis members{group_size(kernel), 1};
  const Axis columns = after(members, kernel.tile_columns());
  const Axis groups = after(columns, ceil_div(block.k.extent, members.extent));
  const Axis panels = after(groups, ceil_div(block.n.extent, columns.extent));
  const Axis batch = after(panels, distinct(block.batch));
  const Axis outer = after(batch, distinct(block.outer));
  const Elements packed{storage_.data, panel_type(kernel)};
  const auto& packer =
      find_kernel(panels_kernels, kernel.target, {.form = kernel.form, .input = kernel.input});
  worker.run(packer.run, runtime::buffer(b, block, kB), kernel.tile_vectors,
             KernelBuffer(packed, {members, columns, groups, panels, batch, outer}));

  const auto expanded = [](Axis axis, const Loop<3>& loop) {
    return Axis{loop.extent, axis.extent == 1 ? 0 : axis.stride};
  };
  buffer_.describe(packed, {members, columns, groups, panels, expanded(batch, block.batch),
                            expanded(outer, block.outer)});
}

}  // namespace sylvite::runtime
