// Sequences that are contiguous go to the kernel for rows, and any others to the plain loop. The
// order of operations depends on the shape and strides alone, however the threads share the
// sequences.
#include "runtime/recurrence/quick_recurrence.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "runtime/scan/scan_block.h"
#include "runtime/staging/convert.h"
#include "runtime/workers/scratch.h"
#include "tables/recurrence_columns.h"
#include "tables/recurrence_row_totals.h"
#include "tables/recurrence_rows.h"

namespace sylvite::runtime {

namespace {

using protocol::kStepsInGroup;
using Problem = ScanProblemOf<protocol::kLinearRecurrence>;
constexpr int kTensors = 4, kB = 0, kA = 1, kStart = kInitial<kTensors>, kOut = kOutput<kTensors>;
using Block = ScanBlock<kTensors>;
using Sequences = Loop<kTensors>;

constexpr std::int64_t kElementsInTask = 1 << 14;

// One state for each of some sequences, `stride` apart.
struct States {
  Elements first;
  std::int64_t stride;

  [[nodiscard]] States from(std::int64_t sequence) const {
    return {first + sequence * stride, stride};
  }
  [[nodiscard]] bool is_finite(std::int64_t i) const {
    return first.type == f32 ? std::isfinite(first.as<float>()[i * stride])
                             : std::isfinite(first.as<double>()[i * stride]);
  }
};

// The kernels for rows keep a state for each member of a group, of which only the last matters.
class RowStates : public States {
 public:
  RowStates(Worker& worker, DType type, std::int64_t rows)
      : storage_(worker.scratch, type, rows * kStepsInGroup) {
    first = storage_ + (kStepsInGroup - 1);
    stride = kStepsInGroup;
  }

 private:
  Lease storage_;
};

void fill(const States& states, std::int64_t count, float value) {
  for (std::int64_t i = 0; i < count; ++i) {
    const Elements slot = states.from(i).first;
    slot.type == f32 ? void(*slot.as<float>() = value) : void(*slot.as<double>() = value);
  }
}

void start(Worker& worker, const Block& block, const Sequences& slabs, const States& states) {
  const std::int64_t lanes = block.lanes.extent;
  if (block.tensors[kStart].data == nullptr) return fill(states, lanes * slabs.extent, 0);
  convert(worker, block.tensors[kStart], states.first,
          {{lanes, {block.lanes.strides[kStart], states.stride}},
           {slabs.extent, {slabs.strides[kStart], lanes * states.stride}}});
}

template <class Table>
const auto& kernel_for(const Table& table, const Worker& worker, const Block& block) {
  return find_kernel(table, worker.target,
                     {.input = block.tensors[kB].type, .output = block.tensors[kOut].type});
}

void run_columns(Worker& worker, const Block& block, const Sequences& slabs, const States& states) {
  const auto buffer = [&](int t) {
    return KernelBuffer(block.tensors[t], {{block.lanes.extent, block.lanes.strides[t]},
                                           {block.steps.extent, block.steps.strides[t]},
                                           {slabs.extent, slabs.strides[t]}});
  };
  KernelBuffer running(states.first, {{block.lanes.extent, states.stride},
                                      {block.steps.extent, 0},
                                      {slabs.extent, block.lanes.extent * states.stride}});
  worker.run(kernel_for(recurrence_columns_kernels, worker, block).run, buffer(kA), buffer(kB),
             buffer(kOut), running);
}

bool runs_backwards(const Block& block) { return block.steps.strides[kOut] < 0; }

// The whole groups of a block's tensor, or of its states. Members are in the output's order in
// memory.
KernelBuffer in_groups(const Block& block, int t) {
  const std::int64_t step = block.steps.strides[t];
  const bool backwards = runs_backwards(block);
  return {block.tensors[t] + (backwards ? (kStepsInGroup - 1) * step : 0),
          {{kStepsInGroup, backwards ? -step : step},
           {block.steps.extent / kStepsInGroup, step * kStepsInGroup},
           {block.lanes.extent, block.lanes.strides[t]}}};
}
KernelBuffer in_groups(const Block& block, const States& states) {
  return {states.first + (1 - kStepsInGroup),
          {{kStepsInGroup, 1},
           {block.steps.extent / kStepsInGroup, 0},
           {block.lanes.extent, kStepsInGroup}}};
}

void run_groups(Worker& worker, const Block& block, const States& states) {
  worker.run(kernel_for(recurrence_rows_kernels, worker, block).run, in_groups(block, kA),
             in_groups(block, kB), runs_backwards(block), in_groups(block, kOut),
             in_groups(block, states));
}

// The steps after the last whole group.
void run_leftover(Worker& worker, const Block& block, const States& states) {
  const std::int64_t count = block.steps.extent % kStepsInGroup;
  if (count == 0) return;
  run_columns(worker, block.some_steps(block.steps.extent - count, count), Sequences::once(),
              states);
}

void as_rows(Worker& worker, const Block& block, DType wide) {
  const RowStates states(worker, wide, block.lanes.extent);
  start(worker, block, Sequences::once(), states);
  run_groups(worker, block, states);
  // A row that has met an infinity or NaN is taken again, by the loop that has the rule for zeros.
  const Block groups = block.some_steps(0, block.steps.extent / kStepsInGroup * kStepsInGroup);
  for (std::int64_t row = 0; row < block.lanes.extent; ++row) {
    if (states.is_finite(row)) continue;
    start(worker, groups.some_lanes(row, 1), Sequences::once(), states.from(row));
    run_columns(worker, groups.some_lanes(row, 1), Sequences::once(), states.from(row));
  }
  run_leftover(worker, block, states);
}

// One long sequence, a few segments at a time: their totals, the states before them, and then their
// values, while they are still in the cache. False if it meets something that is not finite.
bool in_segments(Worker& leader, const Block& sequence, DType wide) {
  const std::int64_t segments = sequence.steps.extent / kElementsInTask;
  const std::int64_t most = std::max(16, 2 * leader.threads());
  const RowStates left(leader, wide, most), given(leader, wide, most),
      before(leader, wide, most + 1);
  const RowStates latest(leader, wide, 1);
  const auto& totals = find_kernel(recurrence_row_totals_kernels, leader.target,
                                   {.input = sequence.tensors[kB].type});
  start(leader, sequence, Sequences::once(), latest);
  for (std::int64_t first = 0; first < segments; first += most) {
    const std::int64_t count = std::min(most, segments - first);
    const auto segment = [&](std::int64_t i) {
      return sequence.some_steps((first + i) * kElementsInTask, kElementsInTask);
    };
    fill(left, count, 1);
    fill(given, count, 0);
    leader.parallel_for(count, [&](Worker& worker, std::int64_t i) {
      const Block own = segment(i);
      worker.run(totals.run, in_groups(own, kA), in_groups(own, kB), runs_backwards(own),
                 in_groups(own, left.from(i)), in_groups(own, given.from(i)));
    });
    std::memcpy(before.first.data, latest.first.data, wide.bytes());
    const Block of_totals{{given.first, left.first, {}, before.from(1).first},
                          {},
                          Sequences::once(),
                          {count, {kStepsInGroup, kStepsInGroup, 0, kStepsInGroup}}};
    run_columns(leader, of_totals, Sequences::once(), latest);
    for (std::int64_t i = 0; i <= count; ++i) {
      if (!before.is_finite(i)) return false;
    }
    leader.parallel_for(count, [&](Worker& worker, std::int64_t i) {
      run_groups(worker, segment(i), before.from(i));
    });
  }
  const Block rest = sequence.some_steps(segments * kElementsInTask, kElementsInTask);
  if (rest.steps.extent >= kStepsInGroup) run_groups(leader, rest, latest);
  if (!latest.is_finite(0)) return false;
  run_leftover(leader, rest, latest);
  return true;
}

const char* along_rows(Worker& leader, const Problem& p) {
  constexpr std::int64_t kFewestRowsForThreads = 8, kFewestSegments = 8;
  Loops<kTensors> rest = p.scans;
  const bool is_cut = iterations(rest) < kFewestRowsForThreads &&
                      p.steps.extent >= kFewestSegments * kElementsInTask;
  const Block all{p.tensors, {}, is_cut ? Sequences::once() : take_longest(rest), p.steps};
  const char* const name = kernel_for(recurrence_rows_kernels, leader, all).name;
  if (is_cut) {
    for (std::int64_t i = 0; i < iterations(rest); ++i) {
      if (!in_segments(leader, all.moved(offsets_at(rest, i)), p.accumulator())) return nullptr;
    }
    return name;
  }
  // The steps after the last group are taken for all of a block's rows, which must still be cached.
  constexpr std::int64_t kMostRows = 128;
  const std::int64_t rows = std::min(ceil_div(kElementsInTask, p.steps.extent), kMostRows);
  const std::int64_t blocks = ceil_div(all.lanes.extent, rows);
  leader.parallel_in_runs(blocks * iterations(rest), [&](Worker& worker, std::int64_t i) {
    as_rows(worker, all.moved(offsets_at(rest, i / blocks)).some_lanes(i % blocks * rows, rows),
            p.accumulator());
  });
  return name;
}

const char* along_columns(Worker& leader, const Problem& p) {
  constexpr std::int64_t kCacheLine = 32, kMostAdjacentLanes = 2048, kCachedElements = 2048;
  Loops<kTensors> rest = p.scans;
  const auto fits = [](const Sequences& loop) { return loop.fits_kernel(); };
  const Block all{p.tensors, {}, take_loop(rest, fits), p.steps};
  const Sequences slabs = take_loop(rest, fits);

  // Adjacent lanes stream from memory best if they are many. Others must stay in the cache.
  const bool adjacent = std::abs(all.lanes.strides[kOut]) < std::abs(p.steps.strides[kOut]);
  const std::int64_t most =
      adjacent ? kMostAdjacentLanes : std::max<std::int64_t>(kCachedElements / p.steps.extent, 4);
  const std::int64_t for_threads = ceil_div(leader.threads(), slabs.extent * iterations(rest));
  const std::int64_t fewest_strips = std::max(ceil_div(all.lanes.extent, most), for_threads);
  const std::int64_t lanes =
      round_up(ceil_div(all.lanes.extent, fewest_strips), adjacent ? kCacheLine : 1);
  const std::int64_t strips = ceil_div(all.lanes.extent, lanes);
  const std::int64_t together = ceil_div(kElementsInTask, lanes * p.steps.extent);
  const std::int64_t groups = ceil_div(slabs.extent, together);
  leader.parallel_in_runs(strips * groups * iterations(rest), [&](Worker& worker, std::int64_t i) {
    const std::int64_t slab = i / strips % groups * together;
    const Sequences some{std::min(together, slabs.extent - slab), slabs.strides};
    const Block block = all.moved(offsets_at(rest, i / strips / groups))
                            .moved(slabs.at(slab))
                            .some_lanes(i % strips * lanes, lanes);
    const Lease states(worker.scratch, p.accumulator(), block.lanes.extent * some.extent);
    start(worker, block, some, {states, 1});
    run_columns(worker, block, some, {states, 1});
  });
  return kernel_for(recurrence_columns_kernels, leader, all).name;
}

}  // namespace

const char* try_quick_recurrence(Worker& leader, const Problem& p) {
  if (p.tensors[kA].type != p.tensors[kB].type) return nullptr;
  if (std::abs(p.steps.strides[kOut]) == 1 && p.steps.extent >= kStepsInGroup) {
    return Sequences{1, p.steps.at(kStepsInGroup)}.fits_kernel() ? along_rows(leader, p) : nullptr;
  }
  // One sequence alone would wait on each step. The general driver cuts it into segments.
  constexpr std::int64_t kLongSteps = 1024;
  if (!p.steps.fits_kernel() || (p.scans.empty() && p.steps.extent >= kLongSteps)) return nullptr;
  return along_columns(leader, p);
}

}  // namespace sylvite::runtime
