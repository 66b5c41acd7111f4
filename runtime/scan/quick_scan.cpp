// Runs a real scan on the CPU block by block, each on the fast path if its survey allows, and
// otherwise on the general kernels. Blocks depend on the shape alone, and so do the bits.
#include "protocol/quick_scan.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "runtime/dispatch/tuning.h"
#include "runtime/scan/logcumsumexp.h"
#include "runtime/scan/quick_block.h"
#include "tables/quick_scan.h"
#include "tables/quick_scan_search.h"
#include "tables/quick_scan_survey.h"

namespace sylvite::runtime {

namespace {

using protocol::kFewestQuickLanes, protocol::kFewestQuickSteps;
using Problem = ScanProblemOf<protocol::kRealScan>;
using Block = ScanBlock<3>;
using QuickKernel = decltype(quick_scan_kernels)::value_type;
using SurveyKernel = decltype(quick_scan_survey_kernels)::value_type;
constexpr int kX = 0, kY = kOutput<3>;

// For each of a kernel's tile_vectors. Whole rows are the fastest, and a block stays in the
// second-level cache.
constexpr std::int64_t kBlockBytes = 32 << 10;
// A block of columns is half as large, since its steps may be far apart and compete for the cache.
constexpr std::int64_t kColumnLanes = 64, kFewestBlockSteps = 64;

// Sizes of at most `most`, in whole `unit`s, that leave no part much smaller than the others.
std::int64_t even_size(std::int64_t extent, std::int64_t most, std::int64_t unit) {
  return round_up(ceil_div(extent, ceil_div(extent, most)), unit);
}

class QuickScanner : public BlockScanner<3> {
 public:
  QuickScanner(Target target, const Problem& general, const QuickKernel& kernel)
      : BlockScanner(target, kCpuScans, general),
        kernel_(kernel),
        survey_(find_kernel(quick_scan_survey_kernels, target, kernel.key())) {}

  [[nodiscard]] std::int64_t block_bytes() const { return kernel_.tile_vectors * kBlockBytes; }
  [[nodiscard]] std::int64_t most_columns() const { return kernel_.tile_vectors * kColumnLanes; }

  // For a strip of rows.
  void scan(Worker& worker, const Block& strip, const Sums& sums, Writes writes) const {
    if (strip.steps.extent == 0) return;
    const std::int64_t steps = steps_in_block(strip, block_bytes(), strip.lanes.extent);
    for (std::int64_t first = 0; first < strip.steps.extent; first += steps) {
      const bool is_last = first + steps >= strip.steps.extent;
      const Offsets<3> ahead = is_last ? strip.lanes.at(strip.lanes.extent) : strip.steps.at(steps);
      scan_block(worker, strip.some_steps(first, steps), sums, writes,
                 ahead[kX] - (is_last ? strip.steps.at(first)[kX] : 0));
    }
  }

  // For a strip of columns, which is cut into blocks of `lanes`. The last takes what is left over.
  void scan_across(Worker& worker, const Block& strip, std::int64_t lanes, const Sums& sums) const {
    const std::int64_t steps = steps_in_block(strip, block_bytes() / 2, lanes);
    for (std::int64_t step = 0; step < strip.steps.extent; step += steps) {
      const Block band = strip.some_steps(step, steps);
      for (std::int64_t lane = 0; lane + kFewestQuickLanes <= band.lanes.extent; lane += lanes) {
        const bool is_last = lane + lanes + kFewestQuickLanes > band.lanes.extent;
        const std::int64_t ahead = is_last ? band.steps.at(steps)[kX] - lane : lanes;
        scan_block(worker, band.some_lanes(lane, is_last ? 2 * lanes : lanes), sums + lane,
                   Writes::values, ahead);
      }
    }
  }

 private:
  [[nodiscard]] std::int64_t steps_in_block(const Block& strip, std::int64_t bytes,
                                            std::int64_t lanes) const {
    const std::int64_t most = std::clamp<std::int64_t>(
        bytes / type().bytes() / lanes, kFewestBlockSteps, protocol::kMostQuickSteps);
    return even_size(strip.steps.extent, most, kFewestQuickSteps);
  }

  // `head` is how many steps the general kernel takes while the sum is too small beside a 0.
  void scan_block(Worker& worker, const Block& block, const Sums& sums, Writes writes,
                  std::int64_t ahead, std::int64_t head = kFewestQuickSteps) const {
    const std::int64_t pieces = try_quickly(worker, block, sums, writes, ahead);
    if (pieces == 1) return;
    if (pieces == protocol::kMayBeNearZero && 2 * head <= block.steps.extent) {
      BlockScanner::scan(worker, block.some_steps(0, head), sums, writes);
      const Block rest = block.some_steps(head, block.steps.extent);
      return scan_block(worker, rest, sums, writes, ahead, 4 * head);
    }
    // Shorter pieces would not repay their surveys.
    const std::int64_t shortest = (kernel_.variant == ScanJob::rows ? 3 : 1) * kFewestQuickSteps;
    const std::int64_t steps = block.steps.extent / pieces / kFewestQuickSteps * kFewestQuickSteps;
    if (steps < shortest) return BlockScanner::scan(worker, block, sums, writes);
    const std::int64_t size = even_size(block.steps.extent, steps, kFewestQuickSteps);
    for (std::int64_t first = 0; first < block.steps.extent; first += size) {
      scan_block(worker, block.some_steps(first, size), sums, writes, ahead);
    }
  }

  // Returns the survey's verdict, which is 1 if it has scanned the block.
  std::int64_t try_quickly(Worker& worker, const Block& block, const Sums& sums, Writes writes,
                           std::int64_t ahead) const {
    if (kernel_.variant == ScanJob::rows && block.steps.extent < kFewestQuickSteps)
      return protocol::kNotQuick;
    const Axis lanes{block.lanes.extent, 1};
    const QuickBlock x(worker, block, kX, kernel_.variant);
    const Lease storage(worker.scratch, type(), lanes.extent * protocol::kSurveyFields);
    KernelBuffer surveys(storage, {lanes, {protocol::kSurveyFields, lanes.extent}});
    KernelBuffer slots(sums.first, {lanes, {form().slots(), sums.field_stride}});
    std::int32_t pieces = 0;
    const auto survey_by = [&](const SurveyKernel& kernel) {
      worker.run(kernel.run, x.buffer(), x.backwards(), slots, surveys, verdict_buffer(pieces));
    };
    survey_by(survey_);
    const bool is_masked = pieces == protocol::kMayBeMasked;
    if (is_masked) survey_by(find_kernel(quick_scan_search_kernels, worker.target, kernel_.key()));
    if (pieces > 1) return pieces;

    const QuickBlock y(worker, block, kY, kernel_.variant);
    worker.run(kernel_.run, x.buffer(), x.backwards(), surveys, x.is_copy() ? 0 : ahead,
               writes == Writes::values, is_masked, y.backwards(), y.buffer(), slots);
    return 1;
  }

  const QuickKernel& kernel_;
  const SurveyKernel& survey_;
};

void scan_columns_quickly(Worker& leader, const QuickScanner& scanner, const Block& whole,
                          const Loops<3>& rest) {
  // Narrow blocks are for few columns, which could not otherwise be shared out.
  constexpr std::int64_t kBlocksWanted = 8;
  const std::int64_t width = std::max<std::int64_t>(scanner.width(), kFewestQuickLanes);
  const std::int64_t share = whole.lanes.extent * iterations(rest) / kBlocksWanted;
  const std::int64_t lanes =
      round_up(std::clamp<std::int64_t>(share, 1, scanner.most_columns()), width);
  const std::int64_t blocks = (whole.lanes.extent - kFewestQuickLanes) / lanes + 1;
  const std::int64_t fewest_strips =
      std::max(ceil_div(whole.lanes.extent * scanner.type().bytes(), kScanStripBytes),
               ceil_div(leader.threads(), iterations(rest)));
  const std::int64_t strip_blocks = ceil_div(blocks, fewest_strips);
  const std::int64_t strips = ceil_div(blocks, strip_blocks);
  leader.parallel_for(strips * iterations(rest), [&](Worker& worker, std::int64_t i) {
    const bool is_last = i % strips == strips - 1;
    const Block strip = whole.moved(offsets_at(rest, i / strips))
                            .some_lanes(i % strips * strip_blocks * lanes,
                                        is_last ? whole.lanes.extent : strip_blocks * lanes);
    const EmptySums sums(worker, scanner, round_up(strip.lanes.extent, width));
    scanner.scan_across(worker, strip, lanes, sums);
  });
}

// Nothing if the kernels cannot write the output as it lies, or the blocks would be too small to
// repay a survey. tools/tuning/kernels.py has the same rule.
std::optional<ScanJob> quick_layout(const Problem& p) {
  constexpr std::int64_t kFewestInRow = 24, kFewestInColumns = 2048;
  const auto fits = [](const Loop<3>& loop) { return loop.fits_kernel(); };
  if (p.steps.extent < kFewestQuickSteps || !fits(p.steps) || !std::ranges::all_of(p.scans, fits)) {
    return std::nullopt;
  }
  if (std::abs(p.steps.strides[kY]) == 1) {
    return p.steps.extent >= kFewestInRow ? std::optional(ScanJob::rows) : std::nullopt;
  }
  const bool are_columns = !p.scans.empty() && p.scans[0].strides[kY] == 1 &&
                           p.scans[0].extent >= kFewestQuickLanes &&
                           p.scans[0].extent * p.steps.extent >= kFewestInColumns;
  return are_columns ? std::optional(ScanJob::columns) : std::nullopt;
}

const char* scan_inclusively(Worker& leader, const Problem& p, ScanJob layout) {
  Problem general = p;
  general.tuned = nullptr;
  const DType type = p.tensors[kY].type;
  const bool is_tuned = p.tuned != nullptr && p.tuned->variant == static_cast<int>(layout);
  const QuickKernel kernel =
      is_tuned ? as_row<QuickKernel>(*p.tuned)
               : find_kernel(quick_scan_kernels, leader.target, {.variant = layout, .input = type});
  const QuickScanner scanner(leader.target, general, kernel);

  ScanPlan<3> plan{ScanMethod::columns, {}, p.steps, p.scans};
  if (layout == ScanJob::rows) {
    plan = plan_scan(p, scanner.width());
  } else {
    plan.lanes = plan.rest.take(plan.rest.begin());
  }
  if (p.in_place()) {
    // A thread holds two sets of sums, the surveys, and six buffers of the quick kernel. The
    // largest has a block's elements, which in f64 or with padding may be a few times the usual
    // bytes.
    constexpr int kMostLeases = 9, kMostBytesPerBlockByte = 2;
    prepare_in_place(leader, kMostLeases,
                     std::max(scanner.largest_block(plan.segments()),
                              kMostBytesPerBlockByte * scanner.block_bytes()));
  }
  const Block whole{p.tensors, p.part_strides, plan.lanes, plan.steps};
  if (layout == ScanJob::rows) {
    scan_as_planned(leader, scanner, plan, whole, p.steps.extent);
  } else {
    scan_columns_quickly(leader, scanner, whole, plan.rest);
  }
  return kernel.name;
}

// A scan of one step gives exactly its input.
const char* copy_lone_entries(Worker& leader, const Problem& p) {
  Loops<2> loops;
  for (const Loop<3>& loop : p.scans) {
    loops.push_back({loop.extent, {loop.strides[kX], loop.strides[kY]}});
  }
  if (!p.in_place()) convert(leader, p.tensors[kX], p.tensors[kY], loops);
  return "";
}

}  // namespace

const char* real_scan_cpu(Worker& leader, const Problem& p) {
  if (p.steps.extent == 1 && !p.exclusive) return copy_lone_entries(leader, p);
  // An exclusive scan is an inclusive one, written one step later. In place, that would overwrite
  // the first element of the next block.
  Problem inclusive = p;
  if (p.exclusive) {
    inclusive.exclusive = false;
    inclusive.steps.extent -= 1;
    inclusive.tensors[kY] = p.tensors[kY] + p.steps.strides[kY];
  }
  const bool tuned_is_general =
      p.tuned != nullptr && p.tuned->form == static_cast<int>(ScanKind::real);
  const std::optional<ScanJob> layout = quick_layout(inclusive);
  if (!layout || !has_quick_scans(leader.target) || (p.exclusive && p.in_place()) ||
      tuned_is_general) {
    Problem general = p;
    if (!tuned_is_general) general.tuned = nullptr;
    return scan_cpu(leader, kCpuScans, general);
  }
  if (p.exclusive) {
    Problem first_step = p;
    first_step.steps.extent = 1;
    first_step.tuned = nullptr;
    scan_cpu(leader, kCpuScans, first_step);
  }
  return scan_inclusively(leader, inclusive, *layout);
}

}  // namespace sylvite::runtime
