// Drives the blocked scan of generators/logcumsumexp_blocked.h.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <optional>

#include "runtime/kernel.h"
#include "runtime/ops/logcumsumexp.h"
#include "runtime/ops/stand_in.h"
#include "tables/logcumsumexp_blocked.h"
#include "tables/logcumsumexp_blocked_sums.h"

namespace sylvite::runtime {

namespace {

// Scans side by side, in one tensor. A kernel's tile_rows are steps, and its tile_vectors lanes.
struct Scans {
  Elements first;
  Axis lanes, steps, slabs;
  Axis fields{1, 0};

  [[nodiscard]] KernelBuffer whole() const { return {first, {lanes, steps, slabs, fields}}; }
  [[nodiscard]] KernelBuffer field(int i) const {
    return {first + i * fields.stride, {lanes, steps, slabs}};
  }
};

// A sum for each tile of `scans`, laid out for the kernels that scan those.
class TileSums : public Scans {
 public:
  TileSums(Worker& worker, const Scans& scans, const KernelInfo& kernel)
      : TileSums(worker, scans, ceil_div(scans.steps.extent, kernel.tile_rows)) {}

 private:
  TileSums(Worker& worker, const Scans& scans, std::int64_t tiles)
      : storage_(worker.scratch, accumulator_for(scans.first.type),
                 kSumFields * scans.lanes.extent * tiles * scans.slabs.extent) {
    first = storage_;
    lanes = {scans.lanes.extent, 1};
    steps = {tiles, lanes.extent};
    slabs = {scans.slabs.extent, lanes.extent * tiles};
    fields = {kSumFields, slabs.stride * slabs.extent};
  }

  Lease storage_;
};

// A kernel that is to ignore its carries still refuses a null buffer.
KernelBuffer carries_or_none(const std::optional<TileSums>& carries, const Scans& scans) {
  if (carries) return carries->whole();
  return {{scans.first.data, accumulator_for(scans.first.type)},
          {{1, 0}, {1, 0}, {scans.slabs.extent, 0}, {kSumFields, 0}}};
}

auto matches(std::string_view variant, DType type, int lanes) {
  return [=](const KernelInfo& kernel) {
    return kernel.variant == variant && kernel.input == type && kernel.tile_vectors == lanes;
  };
}

const auto& sums_kernel(std::string_view variant, DType type, int lanes) {
  return find_kernel(logcumsumexp_blocked_sums_kernels, matches(variant, type, lanes));
}

template <class SumsKernel>
void run_for_sums(Worker& worker, const SumsKernel& kernel, const Scans& input,
                  const std::optional<TileSums>& carries, const Scans& out) {
  worker.run(kernel.run, input.whole(), carries_or_none(carries, input), carries.has_value(), false,
             false, out.field(0), out.field(1), out.field(2), out.field(3), out.field(4));
}

// Leaves in `carries` the sum that precedes each of `kernel`'s tiles, if there is more than one.
void find_carries(Worker& worker, const Scans& input, const KernelInfo& kernel,
                  std::string_view totals_variant, std::optional<TileSums>& carries) {
  if (input.steps.extent <= kernel.tile_rows) return;
  Scans& sums = carries.emplace(worker, input, kernel);
  run_for_sums(worker, sums_kernel(totals_variant, input.first.type, kernel.tile_vectors), input,
               std::nullopt, sums);

  // The totals are scanned in place: a block has read all of its tile before it writes any.
  const auto& scan_sums = sums_kernel("carries", sums.first.type,
                                      sums.lanes.extent >= 8 && sums.steps.extent <= 256 ? 16 : 1);
  std::optional<TileSums> higher;
  find_carries(worker, sums, scan_sums, "totals", higher);
  run_for_sums(worker, scan_sums, sums, higher, sums);
}

// Roughly, the time for each element. Infinite if the kernel cannot take these scans.
double cost(const KernelInfo& kernel, const Loop<2>& lanes, const Loop<2>& steps) {
  const bool several_tiles = steps.extent > kernel.tile_rows;
  if (several_tiles &&
      std::ranges::none_of(logcumsumexp_blocked_sums_kernels,
                           matches(kernel.variant, kernel.input, kernel.tile_vectors)))
    return HUGE_VAL;
  const auto padding = [](std::int64_t extent, int tile) {
    return static_cast<double>(round_up(extent, tile)) / static_cast<double>(extent);
  };
  const double work =
      padding(lanes.extent, kernel.tile_vectors) * padding(steps.extent, kernel.tile_rows);

  // Neighbouring threads take neighbouring steps of rows, or lanes of columns.
  const Loop<2>& across_threads = kernel.variant == "columns" ? lanes : steps;
  const double per_sector = 32.0 / static_cast<double>(kernel.input.bytes());
  const double traffic = std::clamp(static_cast<double>(std::abs(across_threads.strides[0]) +
                                                        std::abs(across_threads.strides[1])) /
                                        2,
                                    1.0, per_sector);
  return std::max(work, traffic) * (several_tiles ? 1.6 : 1) *
         (kernel.variant == "vectors" ? 0.9 : 1);
}

// Whether every row is made of whole 128-bit vectors, in both tensors.
bool holds_vectors(const ScanProblem& p) {
  const std::array tensors = {p.input, p.out};
  for (int t = 0; t < 2; ++t) {
    const std::int64_t step = p.steps.strides[t];
    std::int64_t sizes = p.steps.extent;
    for (const Loop<2>& loop : p.scans) sizes |= loop.strides[t];
    const auto edge = reinterpret_cast<std::intptr_t>((tensors[t] + (step < 0 ? 1 : 0)).data);
    if (std::abs(step) != 1 || step != p.steps.strides[0] ||
        (edge | sizes * tensors[t].type.bytes()) % 16 != 0)
      return false;
  }
  return true;
}

struct Choice {
  const decltype(logcumsumexp_blocked_kernels)::value_type* kernel = nullptr;
  Loop<2> lanes{};
};

// The best kernel, with the best of the other dimensions as its lanes.
Choice choose(const ScanProblem& p) {
  Loops<2> candidates = p.scans;
  candidates.push_back(Loop<2>::once());
  Choice best;
  double least = HUGE_VAL;
  for (const auto& kernel : logcumsumexp_blocked_kernels) {
    if (kernel.input != p.input.type || (kernel.variant == "vectors" && !holds_vectors(p))) {
      continue;
    }
    for (const Loop<2>& lanes : candidates) {
      const double time = lanes.fits_kernel() ? cost(kernel, lanes, p.steps) : HUGE_VAL;
      if (time < least) best = {&kernel, lanes};
      least = std::min(least, time);
    }
  }
  return best;
}

void scan(Call& call, ScanProblem p) {
  Worker& worker = call.worker();
  const Choice choice = choose(p);
  const auto& kernel = *choice.kernel;
  call.report_kernel(kernel.name);
  const bool reverse = kernel.variant == "vectors" && p.steps.strides[0] < 0;
  if (reverse) p.turn_round();
  Loops<2> rest = p.scans;
  std::ranges::sort(rest, std::greater(), &Loop<2>::extent);
  const Loop<2> lanes = take_loop(rest, [&](const Loop<2>& loop) { return loop == choice.lanes; });
  const Loop<2> slabs = take_loop(rest, [](const Loop<2>& loop) { return loop.fits_kernel(); });

  // Each launch's tiles fit the grid, and their sums' strides fit int32.
  const std::int64_t most_scans =
      std::max<std::int64_t>((1 << 28) / ceil_div(p.steps.extent, kernel.tile_rows), 1);
  const std::int64_t most_lanes = std::min(lanes.extent, most_scans);
  const std::int64_t most_slabs = most_scans / most_lanes;
  const auto launch = [&](const Offsets<2>& at, std::int64_t lane, std::int64_t slab) {
    const auto part = [&](Elements first, int t) {
      return Scans{first + (at[t] + lanes.at(lane)[t] + slabs.at(slab)[t]),
                   {std::min(most_lanes, lanes.extent - lane), lanes.strides[t]},
                   {p.steps.extent, p.steps.strides[t]},
                   {std::min(most_slabs, slabs.extent - slab), slabs.strides[t]}};
    };
    const Scans input = part(p.input, 0);
    std::optional<TileSums> carries;
    find_carries(worker, input, kernel, kernel.variant, carries);
    worker.run(kernel.run, input.whole(), carries_or_none(carries, input), carries.has_value(),
               p.exclusive, reverse, part(p.out, 1).field(0));
  };
  for (std::int64_t lane = 0; lane < lanes.extent; lane += most_lanes) {
    for (std::int64_t i = 0; i < iterations(rest); ++i) {
      for (std::int64_t slab = 0; slab < slabs.extent; slab += most_slabs) {
        launch(offsets_at(rest, i), lane, slab);
      }
    }
  }
}

}  // namespace

void logcumsumexp_cuda(Call& call, const ScanProblem& problem) {
  if (problem.steps.extent > kMaxTiledExtent) {
    unsupported("input has size ", problem.steps.extent, " along dim, but on CUDA the limit is ",
                kMaxTiledExtent);
  }
  if (problem.steps.fits_kernel()) return scan(call, problem);
  ScanProblem dense = problem;
  LoopPointers<2> loops{&dense.steps};
  for (Loop<2>& loop : dense.scans) loops.push_back(&loop);
  const StandIn input(call.worker(), StandIn::For::input, dense.input, 0, loops);
  const StandIn out(call.worker(), StandIn::For::output, dense.out, 1, loops);
  scan(call, dense);
  out.write_back(call.worker(), Overflow::saturates);
}

}  // namespace sylvite::runtime
