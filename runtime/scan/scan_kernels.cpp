#include "runtime/scan/scan_kernels.h"

#include <numeric>

#include "runtime/dispatch/tuning.h"
#include "runtime/staging/convert.h"
#include "tables/scan.h"
#include "tables/scan_sums.h"

namespace sylvite::runtime {

namespace {

// Keeps the fields of one lane out of the same cache set.
constexpr std::int64_t kFieldSkew = 48;

template <class T>
void clear(const Sums& sums, const ScanForm& form) {
  for (int i = 0; i < form.fields; ++i) {
    std::fill_n(sums.first.as<T>() + i * sums.field_stride, sums.field_stride,
                static_cast<T>(form.empty_sum[i]));
  }
}

// Kernels differ in how many outputs they have, so they take their arguments as an array.
class Arguments {
 public:
  Arguments(KernelBuffer& input, KernelBuffer& extra, bool exclusive, int task_tiles)
      : exclusive_(exclusive),
        task_tiles_(task_tiles),
        pointers_{nullptr, static_cast<halide_buffer_t*>(input),
                  static_cast<halide_buffer_t*>(extra), &exclusive_, &task_tiles_} {}

  void add_outputs(int count, Elements first, std::int64_t stride,
                   std::initializer_list<Axis> axes) {
    for (int i = 0; i < count; ++i, ++outputs_added_) {
      pointers_.push_back(outputs_[outputs_added_].describe(first + i * stride, axes));
    }
  }
  void** get() { return pointers_.begin(); }

 private:
  bool exclusive_;
  int task_tiles_;
  SmallVector<void*> pointers_;
  std::array<KernelBuffer, ScanForm::kMostFields + 2> outputs_;
  int outputs_added_ = 0;
};

}  // namespace

EmptySums::EmptySums(Worker& worker, const ScanKernels& kernels, std::int64_t lanes)
    : storage_(worker.scratch, kernels.type(), kernels.form().fields * (lanes + kFieldSkew)) {
  first = storage_;
  field_stride = lanes + kFieldSkew;
  (kernels.type() == f32 ? clear<float> : clear<double>)(*this, kernels.form());
}

ScanKernels::ScanKernels(Target target, const ScanProblem& problem)
    : problem_(problem),
      target_(target),
      type_(accumulator_for(problem.tensors[kInput].type)),
      columns_(find(ScanJob::columns)),
      rows_(problem.form == &kRealScan ? find(ScanJob::rows) : Pair{}),
      width_(columns_.back()->tile_columns()) {
  if (problem.tuned == nullptr) return;
  tuned_ = as_row<ScanKernel>(*problem.tuned);
  (tuned_->variant == ScanJob::rows ? rows_ : columns_).back() = &*tuned_;
  width_ = std::lcm(width_, tuned_->tile_columns());
}

ScanKernels::Pair ScanKernels::find(ScanJob layout) const {
  return {&find_kernel(scan_sums_kernels, target_, {layout, form().name, type_}),
          &find_kernel(scan_kernels, target_, {layout, form().name, type_})};
}

const char* ScanKernels::name_for(const ScanBlock& block) const {
  return (steps_taken_as_rows(block.some_lanes(0, width_)) > 0 ? rows_ : columns_).back()->name;
}

std::int64_t ScanKernels::largest_block(std::int64_t segments) const {
  const std::int64_t strip = kScanStripBytes + width_ * type_.bytes();
  const std::int64_t sums = form().fields * (strip + (segments + kFieldSkew) * type_.bytes());
  // A tile has at least 8 steps, and is rounded up by as many.
  const std::int64_t tile = std::max(kScanTileBytes, 8 * strip) + 8 * strip;
  return std::max(sums, tile * (form().parts[kInput] + form().parts[kOutput]));
}

void ScanKernels::scan(Worker& worker, const ScanBlock& block, const Sums& sums,
                       Writes writes) const {
  const std::int64_t as_rows = steps_taken_as_rows(block);
  if (as_rows > 0) run(worker, rows_, block.some_steps(0, as_rows), Loop<3>::once(), sums, writes);
  if (as_rows < block.steps.extent) {
    scan_through_tiles(worker, block.some_steps(as_rows, block.steps.extent), sums, writes);
  }
}

void ScanKernels::scan_columns(Worker& worker, const ScanBlock& block, const Loop<3>& slabs,
                               const Sums& sums) const {
  run(worker, columns_, block, slabs, sums, Writes::values);
}

void ScanKernels::accumulate(Worker& worker, const Sums& totals, std::int64_t count,
                             const Sums& running) const {
  KernelBuffer input(totals.first,
                     {{1, 1}, {count, 1}, {1, 1}, {form().fields, totals.field_stride}});
  KernelBuffer unread(totals.first, {{1, 1}, {1, 1}, {1, 1}});
  Arguments arguments(input, unread, false, 1);
  arguments.add_outputs(form().fields, running.first, running.field_stride,
                        {{1, 1}, {count, 1}, {1, 1}});
  worker.run_by_array(
      find_kernel(scan_sums_kernels, target_, {ScanJob::totals, form().adder, type_}).run,
      arguments.get());
}

std::int64_t ScanKernels::steps_taken_as_rows(const ScanBlock& block) const {
  if (rows_.back() == nullptr || block.steps.strides != Offsets<3>{1, 1, 1} ||
      block.tensors[kInput].type != type_ || problem_.in_place() ||
      block.lanes.extent % width_ != 0 || !block.lanes.fits_kernel()) {
    return 0;
  }
  const std::int64_t tile = std::lcm(rows_.front()->tile_rows, rows_.back()->tile_rows);
  return block.steps.extent / tile * tile;
}

bool ScanKernels::is_addressable(const ScanBlock& block, ScanTensor t) const {
  return block.lanes.strides[t] == 1 && block.lanes.extent % width_ == 0 &&
         block.tensors[t].type == type_ && block.steps.fits_kernel() && !problem_.in_place();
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

  // The parts of each tensor that goes through a tile.
  std::array parts = form().parts;
  for (const ScanTensor t : {kInput, kExtra, kOutput}) {
    if (is_addressable(block, t)) parts[t] = 0;
  }
  const std::int64_t inputs = (parts[kInput] + parts[kExtra]) * lanes * steps;
  const Lease storage(worker.scratch, type_, inputs + parts[kOutput] * lanes * steps);
  if (lanes != block.lanes.extent) std::fill_n(storage.data, inputs * type_.bytes(), std::byte{});
  const std::array<Elements, 3> tiles = {storage, storage + parts[kInput] * lanes * steps,
                                         storage + inputs};

  for (std::int64_t first = 0; first < block.steps.extent; first += steps) {
    const ScanBlock given = block.some_steps(first, steps);
    const auto copy = [&](ScanTensor t) {
      Loops<2> loops = {{given.lanes.extent, {given.lanes.strides[t], 1}},
                        {parts[t], {given.part_strides[t], lanes}},
                        {given.steps.extent, {given.steps.strides[t], parts[t] * lanes}}};
      if (t != kOutput) return convert(worker, given.tensors[t], tiles[t], loops);
      for (Loop<2>& loop : loops) std::swap(loop.strides[0], loop.strides[1]);
      convert(worker, tiles[t], given.tensors[t], loops, form().overflow);
    };

    ScanBlock tile = given;
    tile.lanes.extent = lanes;
    for (const ScanTensor t : {kInput, kExtra, kOutput}) {
      if (parts[t] == 0) continue;
      tile.tensors[t] = tiles[t];
      tile.lanes.strides[t] = 1;
      tile.part_strides[t] = lanes;
      tile.steps.strides[t] = parts[t] * lanes;
      if (t != kOutput) copy(t);
    }
    run(worker, columns_, tile, Loop<3>::once(), sums, writes);
    if (writes == Writes::values && parts[kOutput] > 0) copy(kOutput);
  }
}

void ScanKernels::run(Worker& worker, const Pair& kernels, const ScanBlock& block,
                      const Loop<3>& slabs, const Sums& sums, Writes writes) const {
  const auto along = [](const Loop<3>& loop, ScanTensor t) {
    return Axis{loop.extent, loop.strides[t]};
  };
  const std::int64_t lanes = block.lanes.extent;
  const std::int64_t strips = ceil_div(worker.threads(), slabs.extent);
  // Lanes that lie far apart are each a stream from memory, and one tile of those is plenty.
  const ScanKernel& kernel = *kernels[writes == Writes::values ? 1 : 0];
  const int task_tiles = block.lanes.strides[kInput] == 1
                             ? static_cast<int>(ceil_div(lanes / kernel.tile_columns(), strips))
                             : 1;

  KernelBuffer input(block.tensors[kInput], {along(block.lanes, kInput),
                                             along(block.steps, kInput),
                                             along(slabs, kInput),
                                             {form().parts[kInput], block.part_strides[kInput]}});
  const ScanTensor e = form().parts[kExtra] > 0 ? kExtra : kInput;
  KernelBuffer extra(block.tensors[e],
                     {along(block.lanes, e), along(block.steps, e), along(slabs, e)});
  Arguments arguments(input, extra, problem_.exclusive, task_tiles);
  arguments.add_outputs(form().fields, sums.first, sums.field_stride,
                        {{lanes, 1}, {block.steps.extent, 0}, {slabs.extent, lanes}});
  if (writes == Writes::values) {
    arguments.add_outputs(
        form().parts[kOutput], block.tensors[kOutput], block.part_strides[kOutput],
        {along(block.lanes, kOutput), along(block.steps, kOutput), along(slabs, kOutput)});
  }
  worker.run_by_array(kernel.run, arguments.get());
}

}  // namespace sylvite::runtime
