// The gradient is two scans (see protocol/logcumsumexp.h): one that leaves each step's share in
// scratch, and one from the other end that adds up the shares. On the CPU, rows of ordinary values
// take a fast path instead, which does both in one kernel.
#include <algorithm>
#include <cstdlib>
#include <optional>

#include "protocol/quick_scan.h"
#include "runtime/scan/logcumsumexp.h"
#include "runtime/scan/quick_block.h"
#include "runtime/scan/scan_kernels.h"
#include "runtime/staging/stand_in.h"
#include "tables/quick_gradient.h"
#include "tables/quick_gradient_survey.h"

namespace sylvite::runtime {

namespace {

// Both scans have two operands and no initial state.
using Problem = ScanProblemOf<protocol::kSharesScan>;
constexpr int kTensors = 4, kFirst = 0, kSecond = 1, kOut = kOutput<kTensors>;

const char* scan_twice(Worker& worker, const Problem& p, int steps_position) {
  // The shares are dense, with the steps at this position among the other dimensions.
  Problem there = p;
  LoopPointers<kTensors> order;
  for (int d = 0; d <= there.scans.size(); ++d) {
    if (d == steps_position) order.push_back(&there.steps);
    if (d < there.scans.size()) order.push_back(&there.scans[d]);
  }
  // A share's second part follows its innermost dimension, unless a kernel could not reach that.
  const std::int64_t innermost = (steps_position == 0 ? p.steps : p.scans[0]).extent;
  std::int64_t count = innermost <= kMaxExtent / 4 ? 1 : 2;
  there.part_strides[kOut] = count == 1 ? innermost : 1;
  for (Loop<kTensors>* const loop : order) {
    loop->strides[kOut] = count;
    count *= loop->extent * (count == 1 ? 2 : 1);
  }
  const Lease shares(worker.scratch, p.accumulator(), count);
  there.tensors[kOut] = shares;
  run_scan(worker, there);

  Problem back = p;
  back.form = &protocol::kGradientScan;
  back.tensors = {shares, p.tensors[kFirst], {}, p.tensors[kOut]};
  back.part_strides[kFirst] = there.part_strides[kOut];
  const auto redirect = [](Loop<kTensors>& loop, const Loop<kTensors>& first_pass) {
    loop.strides = {first_pass.strides[kOut], loop.strides[kFirst], 0, loop.strides[kOut]};
  };
  redirect(back.steps, there.steps);
  for (int d = 0; d < back.scans.size(); ++d) redirect(back.scans[d], there.scans[d]);
  back.turn_round();
  return run_scan(worker, back);
}

bool suits_fast_path(const Worker& worker, const Problem& p) {
  const std::int64_t steps = p.steps.extent - (p.exclusive ? 1 : 0);
  return has_quick_scans(worker.target) && std::abs(p.steps.strides[kOut]) == 1 &&
         steps >= protocol::kFewestQuickSteps && steps <= protocol::kMostQuickGradientSteps;
}

// For at most one loop of scans. Returns the kernel's name, or null if it has done nothing.
const char* try_quickly(Worker& worker, const Problem& p) {
  const Loop<kTensors> lanes = p.scans.empty() ? Loop<kTensors>::once() : p.scans[0];
  if (!suits_fast_path(worker, p) || !lanes.fits_kernel()) return nullptr;
  ScanBlock<kTensors> rows{p.tensors, p.part_strides, lanes, p.steps};
  if (p.exclusive) {
    // Each result is the inclusive one of the step before, and the last element is in none.
    rows.tensors[kSecond] = rows.tensors[kSecond] + p.steps.strides[kSecond];
    rows.steps.extent -= 1;
  }
  const KernelKey<OneVariant, OneForm> key{.input = p.tensors[kOut].type};
  const QuickBlock x(worker, rows, kFirst, ScanJob::rows);
  const QuickBlock g(worker, rows, kSecond, ScanJob::rows);
  std::int32_t holds = 0;
  worker.run(find_kernel(quick_gradient_survey_kernels, worker.target, key).run, x.buffer(),
             x.backwards(), g.buffer(), verdict_buffer(holds));
  if (holds == 0) return nullptr;

  const QuickBlock dx(worker, rows, kOut, ScanJob::rows);
  const auto& kernel = find_kernel(quick_gradient_kernels, worker.target, key);
  worker.run(kernel.run, x.buffer(), x.backwards(), g.buffer(), g.backwards(), dx.backwards(),
             static_cast<int>(lanes.extent), dx.buffer());
  if (p.exclusive) {
    Problem last_step = p;
    last_step.tensors = p.tensors + p.steps.at(rows.steps.extent);
    last_step.steps.extent = 1;
    scan_twice(worker, last_step, 0);
  }
  return kernel.name;
}

// For a problem with one loop of scans.
const char* scan_strip(Worker& worker, Problem strip) {
  if (const char* const name = try_quickly(worker, strip)) return name;
  // Both passes read x, so it is turned the kernels' way just once.
  std::optional<StandIn> x;
  if (strip.scans[0].strides[kFirst] != 1) {
    x.emplace(worker, StandIn::For::input, strip.tensors[kFirst], kFirst,
              LoopPointers<kTensors>{strip.scans.begin(), &strip.steps});
  }
  return scan_twice(worker, strip, 1);
}

// For too few scans to fill the general kernels' lanes, which then cut long ones into segments.
// Those that are long enough for that can be taken one by one.
const char* scan_few(Worker& leader, const Problem& p) {
  constexpr std::int64_t kLongSteps = 4096;
  const auto scan = [](Worker& worker, const Problem& some) {
    const char* const name = some.scans.size() <= 1 ? try_quickly(worker, some) : nullptr;
    return name != nullptr ? name : scan_twice(worker, some, 0);
  };
  if (p.steps.extent < kLongSteps || !suits_fast_path(leader, p)) return scan(leader, p);
  const char* kernel = "";
  leader.parallel_for(iterations(p.scans), [&](Worker& worker, std::int64_t i) {
    Problem one = p;
    one.tensors = p.tensors + offsets_at(p.scans, i);
    one.scans = {};
    const char* const name = scan(worker, one);
    if (i == 0) kernel = name;
  });
  return kernel;
}

// A few scans at a time, so that their shares stay in the cache, laid out as the kernels read them.
const char* backward_on_cpu(Worker& leader, const Problem& p) {
  const std::int64_t width =
      ScanKernels(leader.target, kCpuScans, *p.form, p.accumulator()).width();
  constexpr std::int64_t kCachedElements = 1 << 14;
  Loops<kTensors> rest = p.scans;
  const Loop<kTensors> lanes =
      take_loop(rest, [&](const Loop<kTensors>& loop) { return loop.extent >= width; });
  if (lanes.extent == 1) return scan_few(leader, p);

  // Adjacent lanes are streamed from memory only if there are enough of them.
  const bool adjacent = std::abs(lanes.strides[kFirst]) < std::abs(p.steps.strides[kFirst]);
  const std::int64_t most_lanes =
      round_up(std::max(kCachedElements / p.steps.extent, adjacent ? 128 : width), width);
  const std::int64_t strips = ceil_div(lanes.extent, most_lanes);
  const char* kernel = "";
  leader.parallel_in_runs(strips * iterations(rest), [&](Worker& worker, std::int64_t i) {
    const std::int64_t first = i % strips * most_lanes;
    Problem strip = p;
    strip.tensors = p.tensors + offsets_at(rest, i / strips) + lanes.at(first);
    strip.scans = {{std::min(most_lanes, lanes.extent - first), lanes.strides}};
    const char* const name = scan_strip(worker, strip);
    if (i == 0) kernel = name;
  });
  return kernel;
}

}  // namespace

const char* logcumsumexp_backward(Worker& leader, const Problem& p) {
  if (!leader.on_cuda()) return backward_on_cpu(leader, p);
  const auto is_inside_steps = [&](const Loop<kTensors>& loop) {
    return std::abs(loop.strides[kOut]) < std::abs(p.steps.strides[kOut]);
  };
  const auto inside =
      p.steps.extent == 1 ? p.scans.size() : std::ranges::count_if(p.scans, is_inside_steps);
  return scan_twice(leader, p, static_cast<int>(inside));
}

}  // namespace sylvite::runtime
