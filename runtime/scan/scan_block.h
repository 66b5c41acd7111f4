// The last step of a scan on the CPU. scan_cpu.h cuts the problem into blocks of scans, and this
// calls the kernels on one block, in any layout and type.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "runtime/core/layout.h"
#include "runtime/scan/scan_arguments.h"
#include "runtime/scan/scan_kernels.h"
#include "runtime/scan/scan_problem.h"
#include "runtime/staging/convert.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// Some scans side by side.
template <int N>
struct ScanBlock {
  std::array<Elements, N> tensors;
  Offsets<N> part_strides;
  Loop<N> lanes;
  Loop<N> steps;

  [[nodiscard]] ScanBlock moved(const Offsets<N>& by) const {
    return {tensors + by, part_strides, lanes, steps};
  }
  [[nodiscard]] ScanBlock some_lanes(std::int64_t first, std::int64_t most) const {
    ScanBlock part = moved(lanes.at(first));
    part.lanes.extent = std::min(most, lanes.extent - first);
    return part;
  }
  [[nodiscard]] ScanBlock some_steps(std::int64_t first, std::int64_t most) const {
    ScanBlock part = moved(steps.at(first));
    part.steps.extent = std::min(most, steps.extent - first);
    return part;
  }
};

template <int N>
class BlockScanner : public ScanKernels {
 public:
  using Block = ScanBlock<N>;

  BlockScanner(Target target, const ScanTables& tables, const ScanProblem<N>& problem)
      : ScanKernels(target, tables, *problem.form, problem.accumulator(), problem.tuned),
        problem_(problem),
        in_place_(problem.in_place()) {}

  [[nodiscard]] const char* name_for(const Block& block) const {
    const bool as_rows = steps_taken_as_rows(block.some_lanes(0, width())) > 0;
    return (as_rows ? for_rows(Writes::values) : for_columns(Writes::values)).name;
  }

  // Puts the initial state, if there is one, into the empty sums of the block's lanes in each slab.
  void start(Worker& worker, const Block& block, const Loop<N>& slabs, const Sums& sums) const {
    if (!problem_.has_initial()) return;
    constexpr int kFrom = kInitial<N>;
    convert(worker, block.tensors[kFrom], sums.first,
            {{block.lanes.extent, {block.lanes.strides[kFrom], 1}},
             {slabs.extent, {slabs.strides[kFrom], block.lanes.extent}},
             {problem_.parts(kFrom), {block.part_strides[kFrom], sums.field_stride}}});
  }

  // Each of these carries on from `sums`, and leaves the new ones there.
  void scan(Worker& worker, const Block& block, const Sums& sums, Writes writes) const {
    const std::int64_t as_rows = steps_taken_as_rows(block);
    if (as_rows > 0) {
      run(worker, for_rows(writes), block.some_steps(0, as_rows), Loop<N>::once(), sums, writes);
    }
    if (as_rows < block.steps.extent) {
      scan_through_tiles(worker, block.some_steps(as_rows, block.steps.extent), sums, writes);
    }
  }
  // For a strip of contiguous lanes in whole tiles, in each of several slabs.
  void scan_columns(Worker& worker, const Block& block, const Loop<N>& slabs,
                    const Sums& sums) const {
    run(worker, for_columns(Writes::values), block, slabs, sums, Writes::values);
  }

 private:
  static constexpr int kOut = kOutput<N>;

  [[nodiscard]] std::int64_t steps_taken_as_rows(const Block& block) const {
    const auto needs_no_cast = [&](int t) { return block.tensors[t].type == type(); };
    if (!form().has_rows_on_cpu || !is_contiguous_in_all(block.steps) || in_place_ ||
        !std::ranges::all_of(kStepped<N>, needs_no_cast) || block.lanes.extent % width() != 0 ||
        !block.lanes.fits_kernel()) {
      return 0;
    }
    const std::int64_t tile = steps_in_tile_of_rows();
    return block.steps.extent / tile * tile;
  }

  [[nodiscard]] bool is_addressable(const Block& block, int t) const {
    return block.lanes.strides[t] == 1 && block.lanes.extent % width() == 0 &&
           block.tensors[t].type == type() && block.steps.fits_kernel() && !in_place_;
  }

  // Reads each tile before it writes it, so the scan may be in place.
  void scan_through_tiles(Worker& worker, const Block& block, const Sums& sums,
                          Writes writes) const {
    const std::int64_t lanes = round_up(block.lanes.extent, width());
    const std::int64_t length = block.steps.extent;
    const std::int64_t most_steps =
        std::max<std::int64_t>(kScanTileBytes / type().bytes() / lanes, 8);
    // A short last tile would cost a call for little, and might be too short to transpose quickly.
    const std::int64_t steps =
        std::min(length, round_up(ceil_div(length, ceil_div(length, most_steps)), 8));

    // The parts of each tensor that goes through a tile, and where in scratch that tile begins.
    std::array<int, N> parts{};
    Offsets<N> tiles{};
    std::int64_t count = 0;
    for (const int t : kStepped<N>) {
      if (!is_addressable(block, t)) parts[t] = problem_.parts(t);
      tiles[t] = std::exchange(count, count + parts[t] * lanes * steps);
    }
    const Lease storage(worker.scratch, type(), count);
    if (lanes != block.lanes.extent) {
      std::fill_n(storage.data, tiles[kOut] * type().bytes(), std::byte{});
    }

    for (std::int64_t first = 0; first < length; first += steps) {
      const Block given = block.some_steps(first, steps);
      Block tile = given;
      tile.lanes.extent = lanes;
      const auto copy = [&](int t) {
        Loops<2> loops = {{given.lanes.extent, {given.lanes.strides[t], 1}},
                          {parts[t], {given.part_strides[t], lanes}},
                          {given.steps.extent, {given.steps.strides[t], parts[t] * lanes}}};
        if (t != kOut) return convert(worker, given.tensors[t], tile.tensors[t], loops);
        for (Loop<2>& loop : loops) std::swap(loop.strides[0], loop.strides[1]);
        convert(worker, tile.tensors[t], given.tensors[t], loops, form().overflow);
      };

      for (const int t : kStepped<N>) {
        if (parts[t] == 0) continue;
        tile.tensors[t] = storage + tiles[t];
        tile.lanes.strides[t] = 1;
        tile.part_strides[t] = lanes;
        tile.steps.strides[t] = parts[t] * lanes;
        if (t != kOut) copy(t);
      }
      run(worker, for_columns(writes), tile, Loop<N>::once(), sums, writes);
      if (writes == Writes::values && parts[kOut] > 0) copy(kOut);
    }
  }

  void run(Worker& worker, const ScanKernel& kernel, const Block& block, const Loop<N>& slabs,
           const Sums& sums, Writes writes) const {
    const auto along = [](const Loop<N>& loop, int t) {
      return Axis{loop.extent, loop.strides[t]};
    };
    const std::int64_t lanes = block.lanes.extent;
    const std::int64_t strips = ceil_div(worker.threads(), slabs.extent);
    // Lanes that lie far apart are each a stream from memory, and one tile of those is plenty.
    int task_tiles = block.lanes.strides.front() == 1
                         ? static_cast<int>(ceil_div(lanes / kernel.tile_columns(), strips))
                         : 1;
    bool exclusive = problem_.exclusive;

    ScanArguments<kScanOperands<N> + ScanDescription::kMostFieldsAndValueParts> arguments(
        exclusive, task_tiles);
    for (int t = 0; t < kScanOperands<N>; ++t) {
      arguments.add(block.tensors[t], {along(block.lanes, t),
                                       along(block.steps, t),
                                       along(slabs, t),
                                       {form().parts_of(t), block.part_strides[t]}});
    }
    const auto add_slots = [&](int first, int count) {
      arguments.add_each(count, sums.first + first * sums.field_stride, sums.field_stride,
                         {{lanes, 1}, {block.steps.extent, 0}, {slabs.extent, lanes}});
    };
    add_slots(0, writes == Writes::values ? form().value_fields : form().fields());
    if (writes == Writes::values) {
      arguments.add_each(form().value_parts, block.tensors[kOut], block.part_strides[kOut],
                         {along(block.lanes, kOut), along(block.steps, kOut), along(slabs, kOut)});
      if (form().never_falls) add_slots(form().fields(), 1);
    }
    arguments.run(worker, kernel);
  }

  const ScanProblem<N>& problem_;
  bool in_place_;
};

}  // namespace sylvite::runtime
