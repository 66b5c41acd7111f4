#include "runtime/product/matmul_tasks.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "runtime/product/panels.h"

namespace sylvite::runtime {

namespace {

std::int64_t second_level_cache_bytes() {
  static const std::int64_t bytes =
      std::max<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
  return bytes;
}

struct Cuts {
  std::int64_t n, m;
};

// Up to about `wanted` parts, so as to finish soonest. Cutting m packs b again.
// Cutting n reads a again, and leaves short pieces of the output's rows, which tells if k is short.
Cuts cut_packed(const MatmulBlock& block, Cuts tiles, std::int64_t fewest_n, std::int64_t wanted,
                int threads) {
  const auto real = [](std::int64_t x) { return static_cast<double>(x); };
  const double per_cut_n = (6 + 1000 / real(block.k.extent)) / real(block.n.extent);
  const double per_cut_m = (block.n.strides[kB] == 1 ? 4 : 8) / real(block.m.extent);
  const std::int64_t matrices = block.batch.extent * block.outer.extent;
  Cuts best{fewest_n, 1};
  double least = HUGE_VAL;
  for (std::int64_t parts = wanted; parts > 0 && 4 * parts >= wanted; parts /= 2) {
    for (std::int64_t n = fewest_n; n <= std::min(tiles.n, fewest_n + parts); ++n) {
      const Cuts size{ceil_div(tiles.n, n), ceil_div(tiles.m, ceil_div(parts, n))};
      const Cuts cuts{ceil_div(tiles.n, size.n), ceil_div(tiles.m, size.m)};
      // Threads finish within a task of each other, and seldom run at just the same speed.
      const double turns = real(ceil_div(cuts.n * cuts.m * matrices, threads)) + 0.2;
      const double cost =
          turns * real(size.n * size.m) * (1 + real(cuts.n) * per_cut_n + real(cuts.m) * per_cut_m);
      if (cost < least) best = cuts;
      least = std::min(least, cost);
    }
  }
  return best;
}

// Small matrices go together, to spread the cost of a call. Their panels are all packed before any
// is used, so they must not outgrow the first-level cache.
std::int64_t matrices_in_task(const ProductKernelInfo& kernel, const MatmulBlock& block,
                              std::int64_t columns) {
  constexpr std::int64_t kFewestMultiplies = 1 << 18;
  constexpr std::int64_t kMostPanelBytes = 16 << 10;
  // A result costs as much to store as several multiplications. It should also still be in the
  // cache when the kernel for the last columns comes to its neighbours.
  const std::int64_t multiplies =
      std::min(block.m.extent * block.n.extent, kFewestMultiplies) * (block.k.extent + 8);
  const std::int64_t enough = ceil_div(kFewestMultiplies, multiplies);
  if (kernel.variant != ProductMethod::packed || needs_no_packing(kernel, block)) return enough;
  return std::min(enough, ceil_div(kMostPanelBytes, panel_bytes(kernel, columns, block.k.extent)));
}

BlockSizes batched_task_size(const ProductKernelInfo& kernel, const MatmulBlock& block,
                             int threads) {
  const std::int64_t tasks = threads == 1 ? 1 : 4 * threads;
  const std::int64_t cuts = ceil_div(tasks, block.outer.extent);
  return {block.n.extent, block.m.extent,
          round_up(ceil_div(block.batch.extent, cuts), kernel.tile_columns()),
          ceil_div(block.outer.extent, tasks)};
}

}  // namespace

BlockSizes choose_task_size(const ProductKernelInfo& kernel, const MatmulBlock& block,
                            int threads) {
  if (kernel.variant == ProductMethod::batched) return batched_task_size(kernel, block, threads);
  constexpr std::int64_t kMostOfEach = 1 << 20;
  const bool packed = kernel.variant == ProductMethod::packed;
  const std::int64_t tile_columns =
      kernel.variant == ProductMethod::dot ? kernel.tile_rows : kernel.tile_columns();
  const std::int64_t tiles_n = ceil_div(block.n.extent, tile_columns);
  const std::int64_t tile_rows = packed ? kernel.tile_rows : 1;
  const std::int64_t tiles_m = ceil_div(block.m.extent, tile_rows);
  const std::int64_t matrices = block.batch.extent * block.outer.extent;

  // Packed panels stay in the second-level cache, and streaming's sums in the first.
  std::int64_t most_columns = kMostOfEach;
  if (packed) {
    most_columns = second_level_cache_bytes() / 2 * group_size(kernel) /
                   (block.k.extent * kernel.tile_bytes());
  }
  if (kernel.variant == ProductMethod::streaming)
    most_columns = 16384 / (block.m.extent * kernel.tile_bytes());
  Cuts cuts{ceil_div(tiles_n, std::clamp<std::int64_t>(most_columns, 1, kMostOfEach)), 1};

  // Several tasks for each thread even out their speeds, but streaming needs long pieces of rows.
  const int each = threads == 1 || kernel.variant == ProductMethod::streaming ? 1 : 4;
  if (const std::int64_t wanted = ceil_div(std::int64_t{each} * threads, matrices); wanted > 1) {
    cuts = packed ? cut_packed(block, {tiles_n, tiles_m}, cuts.n, wanted, threads)
                  : Cuts{round_up(cuts.n, wanted), ceil_div(wanted, tiles_n)};
  }

  const std::int64_t columns = ceil_div(tiles_n, cuts.n) * tile_columns;
  const std::int64_t rows = ceil_div(tiles_m, cuts.m) * tile_rows;
  if (matrices == 1) return {columns, rows, 1, 1};
  const std::int64_t together =
      std::min(matrices_in_task(kernel, block, columns), ceil_div(matrices, threads));
  return {columns, rows, together, std::max<std::int64_t>(together / block.batch.extent, 1)};
}

}  // namespace sylvite::runtime
