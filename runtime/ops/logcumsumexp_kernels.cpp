#include "runtime/ops/logcumsumexp_kernels.h"

#include <array>
#include <limits>

#include "runtime/kernel.h"
#include "runtime/ops/convert.h"
#include "tables/logcumsumexp.h"
#include "tables/logcumsumexp_sums.h"

namespace sylvite::runtime {

namespace {

// Keeps the fields of one lane out of the same cache set.
constexpr std::int64_t kFieldSkew = 48;

template <class T>
void clear(const Sums& sums) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  constexpr std::array<T, kSumFields> kEmpty = {-0x1p62, 0, 0, -kInfinity, -kInfinity};
  for (int i = 0; i < kSumFields; ++i) {
    std::fill_n(sums.first.as<T>() + i * sums.field_stride, sums.field_stride, kEmpty[i]);
  }
}

// Calls `kernel` with a buffer for each field.
template <class Function>
void with_fields(const Sums& sums, std::initializer_list<Axis> axes, Function kernel) {
  const auto field = [&](int i) { return KernelBuffer(sums.first + i * sums.field_stride, axes); };
  kernel(field(0), field(1), field(2), field(3), field(4));
}

}  // namespace

EmptySums::EmptySums(Worker& worker, DType type, std::int64_t lanes)
    : storage_(worker.scratch, type, kSumFields * (lanes + kFieldSkew)) {
  first = storage_;
  field_stride = lanes + kFieldSkew;
  (type == f32 ? clear<float> : clear<double>)(*this);
}

ScanKernels::ScanKernels(Isa isa, const ScanProblem& problem)
    : problem_(problem),
      isa_(isa),
      type_(accumulator_for(problem.input.type)),
      width_(find_kernel(logcumsumexp_kernels, "columns", isa, type_, type_).tile_columns()) {}

const char* ScanKernels::name_for(const ScanBlock& block) const {
  const bool rows = steps_taken_as_rows(block.some_lanes(0, width_)) > 0;
  return find_kernel(logcumsumexp_kernels, rows ? "rows" : "columns", isa_, type_, type_).name;
}

void ScanKernels::scan(Worker& worker, const ScanBlock& block, const Sums& sums,
                       Writes writes) const {
  const std::int64_t as_rows = steps_taken_as_rows(block);
  if (as_rows > 0) run(worker, "rows", block.some_steps(0, as_rows), Loop<2>::once(), sums, writes);
  if (as_rows < block.steps.extent) {
    scan_through_tiles(worker, block.some_steps(as_rows, block.steps.extent), sums, writes);
  }
}

void ScanKernels::scan_columns(Worker& worker, const ScanBlock& block, const Loop<2>& slabs,
                               const Sums& sums) const {
  run(worker, "columns", block, slabs, sums, Writes::values);
}

void ScanKernels::accumulate(Worker& worker, const Sums& totals, std::int64_t count,
                             const Sums& running) const {
  KernelBuffer input(totals.first, {{1, 1}, {count, 1}, {kSumFields, totals.field_stride}});
  with_fields(running, {{1, 1}, {count, 1}, {1, 1}}, [&](auto&&... fields) {
    worker.run(find_kernel(logcumsumexp_sums_kernels, "totals", isa_, type_, type_).run, input,
               false, 1, fields...);
  });
}

std::int64_t ScanKernels::steps_taken_as_rows(const ScanBlock& block) const {
  if (block.steps.strides != Offsets<2>{1, 1} || block.input.type != type_ || problem_.in_place() ||
      block.lanes.extent % width_ != 0 || !block.lanes.fits_kernel()) {
    return 0;
  }
  const int tile_steps = find_kernel(logcumsumexp_kernels, "rows", isa_, type_, type_).tile_rows;
  return block.steps.extent / tile_steps * tile_steps;
}

// Reads each tile before it writes it, so the scan may be in place.
void ScanKernels::scan_through_tiles(Worker& worker, const ScanBlock& block, const Sums& sums,
                                     Writes writes) const {
  const std::int64_t lanes = round_up(block.lanes.extent, width_);
  const std::int64_t most_steps = std::max<std::int64_t>(kScanTileBytes / type_.bytes() / lanes, 8);
  // A short last tile would cost a call for little, and might be too short to transpose quickly.
  const std::int64_t steps =
      std::min(block.steps.extent,
               round_up(ceil_div(block.steps.extent, ceil_div(block.steps.extent, most_steps)), 8));
  const Lease tiles(worker.scratch, type_, 2 * lanes * steps);
  const ScanBlock tile{tiles, tiles + lanes * steps, {lanes, {1, 1}}, {steps, {lanes, lanes}}};
  if (lanes != block.lanes.extent) {
    std::fill_n(tile.input.data, lanes * steps * type_.bytes(), std::byte{});
  }

  for (std::int64_t first = 0; first < block.steps.extent; first += steps) {
    const ScanBlock part = block.some_steps(first, steps);
    const Loop<2>& across = part.lanes;
    const Loop<2>& along = part.steps;
    convert(worker, part.input, tile.input,
            {{across.extent, {across.strides[0], 1}}, {along.extent, {along.strides[0], lanes}}});
    run(worker, "columns", tile.some_steps(0, along.extent), Loop<2>::once(), sums, writes);
    if (writes == Writes::sums_only) continue;
    convert(worker, tile.out, part.out,
            {{across.extent, {1, across.strides[1]}}, {along.extent, {lanes, along.strides[1]}}},
            Overflow::saturates);
  }
}

void ScanKernels::run(Worker& worker, const char* layout, const ScanBlock& block,
                      const Loop<2>& slabs, const Sums& sums, Writes writes) const {
  const std::int64_t lanes = block.lanes.extent;
  const std::int64_t steps = block.steps.extent;
  const auto buffer = [&](Elements first, int t) {
    return KernelBuffer(first, {{lanes, block.lanes.strides[t]},
                                {steps, block.steps.strides[t]},
                                {slabs.extent, slabs.strides[t]}});
  };
  const std::int64_t strips = std::max(ceil_div(lanes * type_.bytes(), kScanStripBytes),
                                       ceil_div(worker.threads(), slabs.extent));
  // Lanes that lie far apart are each a stream from memory, and one tile of those is plenty.
  const int task_tiles =
      block.lanes.strides[0] == 1 ? static_cast<int>(ceil_div(lanes / width_, strips)) : 1;

  with_fields(sums, {{lanes, 1}, {steps, 0}, {slabs.extent, lanes}}, [&](auto&&... fields) {
    if (writes == Writes::values) {
      worker.run(find_kernel(logcumsumexp_kernels, layout, isa_, type_, type_).run,
                 buffer(block.input, 0), problem_.exclusive, task_tiles, fields...,
                 buffer(block.out, 1));
    } else {
      worker.run(find_kernel(logcumsumexp_sums_kernels, layout, isa_, type_, type_).run,
                 buffer(block.input, 0), false, task_tiles, fields...);
    }
  });
}

}  // namespace sylvite::runtime
