// Chooses how a scan runs on CUDA: the kernel, the dimension that gives its lanes, and whether a
// block walks along its tiles. The estimates are from an H100's data sheet, and not measured.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "runtime/dispatch/tuning.h"
#include "runtime/scan/scan_launches.h"
#include "runtime/scan/scan_problem.h"

namespace sylvite::runtime {

template <int N>
struct ScanChoice {
  ScanKernel kernel;
  Loop<N> lanes;
  bool walks;
};

// Whether every row is made of whole 128-bit vectors, in each operand and in the output.
template <int N>
bool holds_vectors(const ScanProblem<N>& p) {
  return std::ranges::all_of(kStepped<N>, [&](int t) {
    const std::int64_t step = p.steps.strides[t];
    std::int64_t sizes = p.steps.extent;
    for (const Loop<N>& loop : p.scans) sizes |= loop.strides[t];
    const auto edge = reinterpret_cast<std::intptr_t>((p.tensors[t] + (step < 0 ? 1 : 0)).data);
    return p.parts(t) == 1 && std::abs(step) == 1 && step == p.steps.strides.front() &&
           (edge | sizes * p.tensors[t].type.bytes()) % 16 == 0;
  });
}

// A time, in the elements that one multiprocessor would scan meanwhile. Infinite if the choice
// cannot take these scans.
template <int N>
double scan_cost(const ScanTables& tables, const ScanProblem<N>& p, const ScanChoice<N>& choice) {
  constexpr double kMultiprocessors = 132, kLaunch = 7000, kThreePasses = 1.6;
  constexpr double kBlocksAtOnce = 2;  // Fewer are no quicker, since they wait for memory.
  const auto& [kernel, lanes, walks] = choice;
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double tiles = real(ceil_div(p.steps.extent, kernel.tile_rows));
  const auto sums_its_tiles = [&](const ScanKernel& sums) {
    return sums.tile_rows == kernel.tile_rows &&
           scan_kernel_like(kernel.form, kernel.variant, kernel.input, kernel.tile_vectors)(sums);
  };
  const bool is_possible = walks ? protocol::can_walk(kernel.tile_rows)
                                 : tiles == 1 || std::ranges::any_of(tables.sums, sums_its_tiles);
  if (!is_possible || !lanes.fits_kernel()) return HUGE_VAL;

  const double strips =
      real(ceil_div(lanes.extent, kernel.tile_vectors) * (iterations(p.scans) / lanes.extent));
  const double tile = kernel.tile_rows * kernel.tile_vectors;
  const double padding = strips * tiles * tile / real(iterations(p.scans)) / real(p.steps.extent);
  // Neighbouring threads take neighbouring steps of rows, or lanes of columns.
  const Offsets<N>& strides = (kernel.variant == ScanJob::columns ? lanes : p.steps).strides;
  const double traffic = std::clamp(real(std::abs(strides.front()) + std::abs(strides.back())) / 2,
                                    1.0, 32 / real(kernel.input.bytes()));
  // Other streams could have used what padding wastes, so over a third of it counts heavily.
  const double waste = padding > 1.55 ? padding * padding * padding : 1;
  const double each_tile = tile * std::max(1.0, traffic / padding) * waste *
                           (kernel.variant == ScanJob::vectors ? 0.8 : 1);
  const auto rounds = [&](double blocks) {
    return std::max(blocks / kMultiprocessors, kBlocksAtOnce);
  };
  if (walks || tiles == 1) return each_tile * tiles * rounds(strips);
  return each_tile * kThreePasses * rounds(strips * tiles) + 2 * kLaunch;
}

template <int N>
ScanChoice<N> choose_scan(const ScanTables& tables, const ScanProblem<N>& p) {
  Loops<N> candidates = p.scans;
  candidates.push_back(Loop<N>::once());
  ScanChoice<N> best{tables.values.front(), {}, false};
  double least = HUGE_VAL;
  const auto consider = [&](const ScanKernel& kernel) {
    if (kernel.input != p.tensors.front().type || kernel.form != p.form->name ||
        (kernel.variant == ScanJob::vectors && !holds_vectors(p))) {
      return;
    }
    for (const Loop<N>& lanes : candidates) {
      for (const bool walks : {false, true}) {
        const double time = scan_cost(tables, p, {kernel, lanes, walks});
        if (time < least) best = {kernel, lanes, walks};
        least = std::min(least, time);
      }
    }
  };
  if (p.tuned != nullptr) consider(as_row<ScanKernel>(*p.tuned));
  if (least == HUGE_VAL) std::ranges::for_each(tables.values, consider);
  if (least == HUGE_VAL) unsupported("there is no kernel for this call");
  return best;
}

}  // namespace sylvite::runtime
