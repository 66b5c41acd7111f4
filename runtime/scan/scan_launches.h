// The last step of a scan on CUDA. scan_cuda.h chooses a kernel and cuts the problem to fit the
// grid, and this launches the passes of generators/scan/blocked_scan.h on each piece.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/scan/scan_arguments.h"
#include "runtime/scan/scan_problem.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// Scans side by side, in one tensor. A kernel's tile_rows are steps, and its tile_vectors lanes.
struct Scans {
  Elements first;
  Axis pieces, steps, lanes, slabs;
};

// The sum that precedes each tile, of which a kernel reads only the first few fields.
struct Carries {
  Scans sums;
  int fields;
};

// A sum for each tile of some scans. Neighbouring threads find neighbouring lanes, or else tiles.
class TileSums : public Scans {
 public:
  TileSums(Worker& worker, int fields, const Scans& scans, std::int64_t tiles)
      : storage_(worker.scratch, accumulator_for(scans.first.type),
                 fields * scans.lanes.extent * tiles * scans.slabs.extent) {
    first = storage_;
    lanes = {scans.lanes.extent, 1};
    steps = {tiles, lanes.extent};
    slabs = {scans.slabs.extent, lanes.extent * tiles};
    pieces = {fields, slabs.stride * slabs.extent};
  }

 private:
  Lease storage_;
};

inline auto scan_kernel_like(ScanKind form, ScanJob variant, DType type, int lanes) {
  return [=](const ScanKernel& kernel) {
    return kernel.form == form && kernel.variant == variant && kernel.input == type &&
           kernel.tile_vectors == lanes;
  };
}

struct ScanLaunches {
  Worker& worker;
  const ScanTables& tables;
  const ScanDescription& form;
  bool reverse;  // Within vectors.
  bool walks;    // In one pass, however many tiles there are.

  // `kernel` gives values or carries, and `totals` is the variant that sums the same tiles.
  template <std::size_t kOperands>
  void scan(const ScanKernel& kernel, ScanJob totals, const std::array<Scans, kOperands>& operands,
            const Carries& initial, std::int64_t steps, bool exclusive, const Scans& out) const {
    const std::int64_t tiles = ceil_div(steps, kernel.tile_rows);
    if (tiles == 1 || walks) return run(kernel, operands, initial, exclusive, out, tiles);

    const TileSums sums(worker, form.fields(), operands.front(), tiles);
    const int side_by_side = tiles <= 4 ? 256 : 64;
    const int lanes = sums.lanes.extent >= 8 && tiles <= 256 ? side_by_side : 1;
    const ScanKernel& carry = sums_kernel(form.adder, ScanJob::carries, sums.first.type, lanes);
    // Nothing follows the last tile, so its total is left out where that is a fair share of the
    // work. The scan of the totals then reads the one before it again, and stores nothing of that.
    Scans needed = sums;
    if (tiles <= carry.tile_rows) needed.steps.extent -= 1;
    run(sums_kernel(kernel.form, totals, kernel.input, kernel.tile_vectors), operands,
        {initial.sums, 0}, false, needed);
    // The totals are scanned in place: a block has read all of its tile before it writes any.
    scan(carry, ScanJob::totals, std::array<Scans, 1>{needed}, initial, tiles, true, sums);
    run(kernel, operands, {sums, form.fields()}, exclusive, out);
  }

 private:
  [[nodiscard]] const ScanKernel& sums_kernel(ScanKind kind, ScanJob variant, DType type,
                                              int lanes) const {
    return find_kernel(tables.sums, scan_kernel_like(kind, variant, type, lanes));
  }

  template <std::size_t kOperands>
  void run(const ScanKernel& kernel, const std::array<Scans, kOperands>& operands, Carries carries,
           bool exclusive, const Scans& out, std::int64_t tiles_in_block = 1) const {
    bool backwards = reverse;
    auto walked_tiles = static_cast<int>(tiles_in_block);
    ScanArguments<kOperands + 2> arguments(carries.fields, walked_tiles, exclusive, backwards);
    const auto add = [&](const Scans& scans) {
      arguments.add(scans.first, {scans.pieces, scans.steps, scans.lanes, scans.slabs});
    };
    add(carries.sums);
    for (const Scans& operand : operands) add(operand);
    add(out);
    arguments.run(worker, kernel);
  }
};

}  // namespace sylvite::runtime
