// Drives the blocked scan of generators/logcumsumexp_blocked.h.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "runtime/kernel.h"
#include "runtime/ops/logcumsumexp.h"
#include "runtime/ops/stand_in.h"
#include "tables/logcumsumexp_blocked.h"
#include "tables/logcumsumexp_blocked_sums.h"

namespace sylvite::runtime {

namespace {

constexpr int kFields = 5;  // Of generators/exp_sum.h.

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
                 kFields * scans.lanes.extent * tiles * scans.slabs.extent) {
    first = storage_;
    lanes = {scans.lanes.extent, 1};
    steps = {tiles, lanes.extent};
    slabs = {scans.slabs.extent, lanes.extent * tiles};
    fields = {kFields, slabs.stride * slabs.extent};
  }

  Lease storage_;
};

// A kernel that is to ignore its carries still refuses a null buffer.
KernelBuffer carries_or_none(const std::optional<TileSums>& carries, const Scans& scans) {
  if (carries) return carries->whole();
  return {{scans.first.data, accumulator_for(scans.first.type)},
          {{1, 0}, {1, 0}, {scans.slabs.extent, 0}, {kFields, 0}}};
}

const auto* find_sums_kernel(std::string_view variant, DType type, int lanes) {
  const auto* const found =
      std::ranges::find_if(logcumsumexp_blocked_sums_kernels, [&](const KernelInfo& kernel) {
        return kernel.variant == variant && kernel.input == type && kernel.tile_vectors == lanes;
      });
  return found == logcumsumexp_blocked_sums_kernels.end() ? nullptr : found;
}

template <class SumsKernel>
void run_for_sums(Worker& worker, const SumsKernel& kernel, const Scans& input,
                  const std::optional<TileSums>& carries, const Scans& out) {
  worker.run(kernel.run, input.whole(), carries_or_none(carries, input), carries.has_value(), false,
             out.field(0), out.field(1), out.field(2), out.field(3), out.field(4));
}

// Leaves in `carries` the sum that precedes each of `kernel`'s tiles, if there is more than one.
void find_carries(Worker& worker, const Scans& input, const KernelInfo& kernel,
                  std::string_view totals_variant, std::optional<TileSums>& carries) {
  if (input.steps.extent <= kernel.tile_rows) return;
  Scans& sums = carries.emplace(worker, input, kernel);
  run_for_sums(worker, *find_sums_kernel(totals_variant, input.first.type, kernel.tile_vectors),
               input, std::nullopt, sums);

  // The totals are scanned in place: a block has read all of its tile before it writes any.
  const auto& scan_sums = *find_sums_kernel(
      "carries", sums.first.type, sums.lanes.extent >= 8 && sums.steps.extent <= 256 ? 16 : 1);
  std::optional<TileSums> higher;
  find_carries(worker, sums, scan_sums, "totals", higher);
  run_for_sums(worker, scan_sums, sums, higher, sums);
}

// Roughly, the time for each element. Infinite if the kernel cannot take these scans.
double cost(const KernelInfo& kernel, const Loop<2>& lanes, const Loop<2>& steps) {
  const bool several_tiles = steps.extent > kernel.tile_rows;
  if (several_tiles &&
      find_sums_kernel(kernel.variant, kernel.input, kernel.tile_vectors) == nullptr)
    return HUGE_VAL;
  const auto padding = [](std::int64_t extent, int tile) {
    return static_cast<double>(round_up(extent, tile)) / static_cast<double>(extent);
  };
  const double work =
      padding(lanes.extent, kernel.tile_vectors) * padding(steps.extent, kernel.tile_rows);

  // Neighbouring threads take neighbouring steps of rows, or lanes of columns.
  const Loop<2>& across_threads = kernel.variant == "rows" ? steps : lanes;
  const double per_sector = 32.0 / static_cast<double>(kernel.input.bytes());
  const double traffic = std::clamp(static_cast<double>(std::abs(across_threads.strides[0]) +
                                                        std::abs(across_threads.strides[1])) /
                                        2,
                                    1.0, per_sector);
  return std::max(work, traffic) * (several_tiles ? 1.6 : 1);
}

void scan(Call& call, const ScanProblem& p) {
  Worker& worker = call.worker();
  Loops<2> rest = p.scans;
  const auto fits = [](const Loop<2>& loop) { return loop.fits_kernel(); };
  const Loop<2> lanes = take_loop(rest, fits);
  const Loop<2> slabs = take_loop(rest, fits);

  const auto& kernel =
      *std::ranges::min_element(logcumsumexp_blocked_kernels, {}, [&](const KernelInfo& candidate) {
        return candidate.input == p.input.type ? cost(candidate, lanes, p.steps) : HUGE_VAL;
      });
  call.report_kernel(kernel.name);

  // Each launch's tiles fit the grid, and their sums' strides fit int32.
  const std::int64_t most_scans =
      std::max<std::int64_t>((1 << 28) / ceil_div(p.steps.extent, kernel.tile_rows), 1);
  const std::int64_t most_lanes = std::min(lanes.extent, most_scans);
  const std::int64_t most_slabs = most_scans / most_lanes;
  rest.push_back({ceil_div(lanes.extent, most_lanes), lanes.at(most_lanes)});
  for (std::int64_t i = 0; i < iterations(rest); ++i) {
    const std::int64_t first_lane = i / (iterations(rest) / rest.back().extent) * most_lanes;
    for (std::int64_t slab = 0; slab < slabs.extent; slab += most_slabs) {
      const auto part = [&](Elements first, int t) {
        return Scans{first + offsets_at(rest, i)[t] + slabs.at(slab)[t],
                     {std::min(most_lanes, lanes.extent - first_lane), lanes.strides[t]},
                     {p.steps.extent, p.steps.strides[t]},
                     {std::min(most_slabs, slabs.extent - slab), slabs.strides[t]}};
      };
      const Scans input = part(p.input, 0);
      std::optional<TileSums> carries;
      find_carries(worker, input, kernel, kernel.variant, carries);
      worker.run(kernel.run, input.whole(), carries_or_none(carries, input), carries.has_value(),
                 p.exclusive, part(p.out, 1).field(0));
    }
  }
}

}  // namespace

void logcumsumexp_cuda(Call& call, const ScanProblem& problem) {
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
