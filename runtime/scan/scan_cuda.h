// Drives the blocked scan of generators/scan/blocked_scan.h.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <optional>

#include "runtime/dispatch/kernel.h"
#include "runtime/dispatch/tuning.h"
#include "runtime/scan/scan.h"
#include "runtime/staging/stand_in.h"
#include "tables/blocked_scan.h"
#include "tables/blocked_scan_sums.h"

namespace sylvite::runtime {

namespace {

using ScanKernel = decltype(blocked_scan_kernels)::value_type;

// Scans side by side, in one tensor. A kernel's tile_rows are steps, and its tile_vectors lanes.
struct Scans {
  Elements first;
  Axis pieces, steps, lanes, slabs;

  [[nodiscard]] KernelBuffer buffer() const { return {first, {pieces, steps, lanes, slabs}}; }
};

// A sum for each tile of some scans. Neighbouring threads find neighbouring lanes, or else tiles.
class TileSums : public Scans {
 public:
  TileSums(Worker& worker, const ScanForm& form, const Scans& scans, std::int64_t tiles)
      : storage_(worker.scratch, accumulator_for(scans.first.type),
                 form.fields * scans.lanes.extent * tiles * scans.slabs.extent) {
    first = storage_;
    lanes = {scans.lanes.extent, 1};
    steps = {tiles, lanes.extent};
    slabs = {scans.slabs.extent, lanes.extent * tiles};
    pieces = {form.fields, slabs.stride * slabs.extent};
  }

 private:
  Lease storage_;
};

auto matches(ScanKind form, ScanJob variant, DType type, int lanes) {
  return [=](const ScanKernel& kernel) {
    return kernel.form == form && kernel.variant == variant && kernel.input == type &&
           kernel.tile_vectors == lanes;
  };
}

// The launches for one set of scans.
struct Passes {
  Worker& worker;
  const ScanForm& form;
  bool reverse;  // Within vectors.

  // `kernel` gives values or carries, and `totals` is the variant that sums the same tiles.
  void scan(const ScanKernel& kernel, ScanJob totals, const Scans& input, const Scans& extra,
            std::int64_t steps, bool exclusive, const Scans& out) const {
    const std::int64_t tiles = ceil_div(steps, kernel.tile_rows);
    if (tiles == 1) return run(kernel, input, extra, nullptr, exclusive, out);

    const TileSums sums(worker, form, input, tiles);
    run(sums_kernel(kernel.form, totals, kernel.input, kernel.tile_vectors), input, extra, nullptr,
        false, sums);
    // The totals are scanned in place: a block has read all of its tile before it writes any.
    const int side_by_side = tiles <= 4 ? 256 : 64;
    const int lanes = sums.lanes.extent >= 8 && tiles <= 256 ? side_by_side : 1;
    scan(sums_kernel(form.adder, ScanJob::carries, sums.first.type, lanes), ScanJob::totals, sums,
         sums, tiles, true, sums);
    run(kernel, input, extra, &sums, exclusive, out);
  }

  static const ScanKernel& sums_kernel(ScanKind form, ScanJob variant, DType type, int lanes) {
    return find_kernel(blocked_scan_sums_kernels, matches(form, variant, type, lanes));
  }

  void run(const ScanKernel& kernel, const Scans& input, const Scans& extra, const Scans* carries,
           bool exclusive, const Scans& out) const {
    // A kernel that is to ignore its carries still refuses a null buffer.
    const Scans unread{{input.first.data, accumulator_for(input.first.type)},
                       {form.fields, 0},
                       {1, 0},
                       {1, 0},
                       {input.slabs.extent, 0}};
    worker.run(kernel.run, input.buffer(), extra.buffer(),
               (carries != nullptr ? *carries : unread).buffer(), carries != nullptr, exclusive,
               reverse, out.buffer());
  }
};

// Roughly, the time for each element. Infinite if the kernel cannot take these scans.
double cost(const ScanKernel& kernel, const Loop<3>& lanes, const Loop<3>& steps) {
  const bool several_tiles = steps.extent > kernel.tile_rows;
  const auto sums_its_tiles = [&](const ScanKernel& sums) {
    return sums.tile_rows == kernel.tile_rows &&
           matches(kernel.form, kernel.variant, kernel.input, kernel.tile_vectors)(sums);
  };
  if (several_tiles && std::ranges::none_of(blocked_scan_sums_kernels, sums_its_tiles)) {
    return HUGE_VAL;
  }
  const auto padding = [](std::int64_t extent, int tile) {
    return static_cast<double>(round_up(extent, tile)) / static_cast<double>(extent);
  };
  const double work =
      padding(lanes.extent, kernel.tile_vectors) * padding(steps.extent, kernel.tile_rows);

  // Neighbouring threads take neighbouring steps of rows, or lanes of columns.
  const Offsets<3>& strides = (kernel.variant == ScanJob::columns ? lanes : steps).strides;
  const double per_sector = 32.0 / static_cast<double>(kernel.input.bytes());
  const double traffic =
      std::clamp(static_cast<double>(std::abs(strides[kInput]) + std::abs(strides[kOutput])) / 2,
                 1.0, per_sector);
  return std::max(work, traffic) * (several_tiles ? 1.6 : 1) *
         (kernel.variant == ScanJob::vectors ? 0.8 : 1);
}

// Whether every row is made of whole 128-bit vectors, in both tensors.
bool holds_vectors(const ScanProblem& p) {
  return std::ranges::all_of(std::array{kInput, kOutput}, [&](ScanTensor t) {
    const std::int64_t step = p.steps.strides[t];
    std::int64_t sizes = p.steps.extent;
    for (const Loop<3>& loop : p.scans) sizes |= loop.strides[t];
    const auto edge = reinterpret_cast<std::intptr_t>((p.tensors[t] + (step < 0 ? 1 : 0)).data);
    return std::abs(step) == 1 && step == p.steps.strides[kInput] &&
           (edge | sizes * p.tensors[t].type.bytes()) % 16 == 0;
  });
}

struct Choice {
  std::optional<ScanKernel> kernel;
  Loop<3> lanes{};
};

// The best kernel, with the best of the other dimensions as its lanes.
Choice choose(const ScanProblem& p) {
  Loops<3> candidates = p.scans;
  candidates.push_back(Loop<3>::once());
  Choice best;
  double least = HUGE_VAL;
  const auto consider = [&](const ScanKernel& kernel) {
    if (kernel.input != p.tensors[kInput].type || kernel.form != p.form->name ||
        (kernel.variant == ScanJob::vectors && !holds_vectors(p))) {
      return;
    }
    for (const Loop<3>& lanes : candidates) {
      const double time = lanes.fits_kernel() ? cost(kernel, lanes, p.steps) : HUGE_VAL;
      if (time < least) best = {kernel, lanes};
      least = std::min(least, time);
    }
  };
  if (p.tuned != nullptr) consider(as_row<ScanKernel>(*p.tuned));
  if (!best.kernel) std::ranges::for_each(blocked_scan_kernels, consider);
  return best;
}

// All but the lanes and slabs of tensor `t`.
Scans one_scan(const ScanProblem& p, const ScanKernel& kernel, ScanTensor t) {
  const Axis steps{p.steps.extent, p.steps.strides[t]};
  if (kernel.variant != ScanJob::vectors) {
    return {p.tensors[t], {std::max(p.form->parts[t], 1), p.part_strides[t]}, steps};
  }
  const std::int64_t length = 16 / kernel.input.bytes();
  return {p.tensors[t] + (steps.stride < 0 ? 1 - length : 0),
          {length, 1},
          {steps.extent / length, steps.stride * length}};
}

const char* scan(Worker& worker, const ScanProblem& p) {
  const Choice choice = choose(p);
  const ScanKernel& kernel = choice.kernel.value();  // NOLINT(bugprone-unchecked-optional-access)
  Loops<3> rest = p.scans;
  std::ranges::sort(rest, std::greater(), &Loop<3>::extent);
  const Loop<3> lanes = take_loop(rest, [&](const Loop<3>& loop) { return loop == choice.lanes; });
  const Loop<3> slabs = take_loop(rest, [](const Loop<3>& loop) { return loop.fits_kernel(); });

  // Each launch's tiles and slabs fit the grid, and their sums' strides fit int32.
  const std::int64_t most_scans =
      std::max<std::int64_t>((1 << 28) / ceil_div(p.steps.extent, kernel.tile_rows), 1);
  const std::int64_t most_lanes = std::min(lanes.extent, most_scans);
  const std::int64_t most_slabs = std::min<std::int64_t>(most_scans / most_lanes, 65535);
  const Passes passes{worker, *p.form, p.steps.strides[kInput] < 0};
  const auto launch = [&](const Offsets<3>& at, std::int64_t lane, std::int64_t slab) {
    const auto part = [&](ScanTensor t) {
      Scans scans = one_scan(p, kernel, t);
      scans.first = scans.first + (at[t] + lanes.at(lane)[t] + slabs.at(slab)[t]);
      scans.lanes = {std::min(most_lanes, lanes.extent - lane), lanes.strides[t]};
      scans.slabs = {std::min(most_slabs, slabs.extent - slab), slabs.strides[t]};
      return scans;
    };
    passes.scan(kernel, kernel.variant, part(kInput), part(kExtra), p.steps.extent, p.exclusive,
                part(kOutput));
    worker.overwrites_input |= p.in_place();  // Later launches need no more scratch than this one.
  };
  for (std::int64_t lane = 0; lane < lanes.extent; lane += most_lanes) {
    for (std::int64_t i = 0; i < iterations(rest); ++i) {
      for (std::int64_t slab = 0; slab < slabs.extent; slab += most_slabs) {
        launch(offsets_at(rest, i), lane, slab);
      }
    }
  }
  return kernel.name;
}

}  // namespace

const char* scan_cuda(Worker& worker, const ScanProblem& problem) {
  if (problem.steps.extent > kMaxTiledExtent / std::ranges::max(problem.form->parts)) {
    unsupported("input has size ", problem.steps.extent, " along dim, but on CUDA the limit is ",
                kMaxTiledExtent / std::ranges::max(problem.form->parts));
  }
  // Only the real form has kernels for 16-bit floats, and those take all tensors in one type.
  const bool has_16_bits = problem.form == &kRealScan;
  const bool fits = problem.steps.fits_kernel();
  ScanProblem p = problem;
  std::array<std::optional<StandIn>, 3> stand_ins;
  for (const ScanTensor t : {kInput, kExtra, kOutput}) {
    if (p.form->parts[t] == 0 || (fits && (has_16_bits || p.tensors[t].type.bits > 16))) continue;
    Loop<3> parts{p.form->parts[t], p.part_strides};
    LoopPointers<3> loops{&parts, &p.steps};
    for (Loop<3>& loop : p.scans) loops.push_back(&loop);
    if (fits) {
      std::ranges::sort(loops, {}, [t](const Loop<3>* loop) { return std::abs(loop->strides[t]); });
    }
    stand_ins[t].emplace(worker, t == kOutput ? StandIn::For::output : StandIn::For::input,
                         p.tensors[t], t, loops);
    p.part_strides = parts.strides;
  }
  if (p.form->parts[kExtra] == 0 && !fits) {
    p.tensors[kExtra] = p.tensors[kInput];
    p.steps.strides[kExtra] = 0;
  }
  const char* const kernel = scan(worker, p);
  if (stand_ins[kOutput]) stand_ins[kOutput]->write_back(worker, p.form->overflow);
  return kernel;
}

}  // namespace sylvite::runtime
