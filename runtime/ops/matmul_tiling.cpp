#include "runtime/ops/matmul_tiling.h"

#include <unistd.h>

#include <algorithm>
#include <tuple>

namespace sylvite::runtime {

namespace {

// Up to these many rows, packing b costs more than it saves.
constexpr std::int64_t kMostDotRows = 4;
constexpr std::int64_t kMostStreamingRows = 8;

bool suits(const MatmulKernel& kernel, const MatmulPlan& p) {
  // A stand-in for a is f32, which kernels that take groups of bf16 do not.
  if (kernel.input == bf16 && !kernel.form.empty() && !p.fits_kernel()) return false;
  if (kernel.variant == "dot") {
    return p.m.extent <= kMostDotRows && p.k.strides[kB] == 1 &&
           p.k.extent >= kernel.tile_columns();
  }
  if (kernel.variant == "streaming") {
    return p.m.extent <= kMostStreamingRows && p.n.strides[kB] == 1 &&
           p.n.extent >= 2 * kernel.tile_columns();
  }
  return true;
}

// In cycles for each step of k, on a core that does two FMAs or two loads in one.
double packed_cost(const MatmulKernel& kernel, const MatmulPlan& p) {
  const int vectors = kernel.tile_vectors;
  const double tile = std::max(kernel.tile_rows * vectors, kernel.tile_rows + vectors + 1) / 2.0;
  // Narrow tiles lose a little more than that, to loop overheads and reloading a.
  const double overhead = 0.5;
  return (tile + overhead) * static_cast<double>(ceil_div(p.m.extent, kernel.tile_rows)) *
         static_cast<double>(ceil_div(p.n.extent, kernel.tile_columns()));
}

// How many steps of k share a lane.
int group_size(const MatmulKernel& kernel) {
  return kernel.form.empty() ? 1 : (kernel.form == "pairs" ? 2 : 4);
}

std::int64_t second_level_cache_bytes() {
  static const std::int64_t bytes =
      std::max<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
  return bytes;
}

}  // namespace

bool better_transposed(const MatmulPlan& p) {
  if (std::min(p.m.extent, p.n.extent) <= kMostDotRows) return p.m.extent > p.n.extent;
  return p.m.strides[kOut] == 1;
}

const MatmulKernel& choose_kernel(const MatmulPlan& plan, Isa isa) {
  // One that does not pack, if it suits; then the newest instruction set; then the least work.
  const auto rank = [&](const MatmulKernel& kernel) {
    return std::tuple(kernel.variant != "packed", kernel.isa, -packed_cost(kernel, plan));
  };
  const MatmulKernel* best = nullptr;
  decltype(rank(*best)) best_rank;
  for (const MatmulKernel& kernel : matmul_kernels) {
    if (kernel.input != plan.operands[kB].type || !can_run(isa, kernel.isa) ||
        !suits(kernel, plan)) {
      continue;
    }
    if (const auto own = rank(kernel); best == nullptr || own > best_rank) {
      best = &kernel;
      best_rank = own;
    }
  }
  if (best == nullptr) unsupported("there is no kernel for ", plan.operands[kB].type);
  return *best;
}

std::int64_t choose_depth(const MatmulKernel& kernel, std::int64_t k) {
  // A packed tile's rows of a then stay in the first-level cache, and the others' in the second.
  const std::int64_t most = (kernel.variant == "packed" ? 3072 * group_size(kernel) : 65536) /
                            accumulator_for(kernel.input).bytes();
  return ceil_div(k, ceil_div(k, most));
}

TaskSize choose_task_size(const MatmulKernel& kernel, const MatmulBlock& block, int threads) {
  constexpr std::int64_t kMostOfEach = 1 << 20;
  const bool packed = kernel.variant == "packed";
  const std::int64_t tile_columns =
      kernel.variant == "dot" ? kernel.tile_rows : kernel.tile_columns();
  const std::int64_t tiles_n = ceil_div(block.n.extent, tile_columns);
  const std::int64_t tiles_m = ceil_div(block.m.extent, packed ? kernel.tile_rows : 1);
  const std::int64_t matrices = block.batch.extent * block.outer.extent;

  // Packed panels stay in the second-level cache, and streaming's sums in the first.
  std::int64_t most_columns = kMostOfEach;
  if (packed) {
    most_columns = second_level_cache_bytes() / 2 * group_size(kernel) /
                   (block.k.extent * kernel.tile_bytes());
  }
  if (kernel.variant == "streaming") most_columns = 16384 / (block.m.extent * kernel.tile_bytes());
  std::int64_t blocks_n = ceil_div(tiles_n, std::clamp<std::int64_t>(most_columns, 1, kMostOfEach));
  std::int64_t blocks_m = 1;

  // Several tasks for each thread even out their speeds. Cutting m packs b again; cutting n reads
  // a again, which is the cheaper until a task is only a couple of tiles wide.
  const std::int64_t wanted = ceil_div(threads == 1 ? 1 : 4 * threads, matrices);
  if (wanted > 1) {
    constexpr std::int64_t kFewestRows = 96;
    const std::int64_t most_blocks_m =
        packed ? std::max<std::int64_t>(block.m.extent / kFewestRows, 1) : 1;
    const std::int64_t narrowest = packed && most_blocks_m * tiles_n >= 4 * wanted ? 4 : 1;
    blocks_n = std::max(blocks_n, std::min(wanted, ceil_div(tiles_n, narrowest)));
    blocks_m = std::min(ceil_div(wanted, blocks_n), most_blocks_m);
    if (blocks_m == 1) blocks_n = round_up(blocks_n, threads);
  }

  constexpr std::int64_t kFewestMultiplies = 1 << 18;
  const std::int64_t multiplies =
      std::min(block.m.extent * block.n.extent, kFewestMultiplies) * block.k.extent;
  const auto size = [=](std::int64_t n) { return static_cast<int>(std::min(n, kMostOfEach)); };
  return {.columns = size(ceil_div(tiles_n, blocks_n)),
          .rows = size(ceil_div(tiles_m, blocks_m)),
          .batches = size(std::min(ceil_div(kFewestMultiplies, multiplies),
                                   ceil_div(block.batch.extent, threads)))};
}

}  // namespace sylvite::runtime
