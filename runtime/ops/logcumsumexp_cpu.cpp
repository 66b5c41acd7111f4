// Carries out a ScanPlan.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "runtime/kernel.h"
#include "runtime/ops/convert.h"
#include "runtime/ops/logcumsumexp.h"
#include "runtime/ops/logcumsumexp_plan.h"
#include "tables/logcumsumexp.h"
#include "tables/logcumsumexp_sums.h"

namespace sylvite::runtime {

namespace {

using ValuesKernel = decltype(logcumsumexp_kernels)::value_type;
using SumsKernel = decltype(logcumsumexp_sums_kernels)::value_type;

// An input and an output tile of this size stay in the first-level cache together.
constexpr std::int64_t kTileBytes = 8192;
// Of adjacent lanes, a thread takes enough to stream them from memory.
constexpr std::int64_t kStripBytes = 2048;

// The running sums of some lanes: an array for each field of generators/exp_sum.h.
struct Sums {
  static constexpr int kFields = 5;

  Elements first;
  std::int64_t field_stride;

  Sums operator+(std::int64_t lanes) const { return {first + lanes, field_stride}; }

  // Calls `kernel` with a buffer for each field.
  template <class Function>
  void pass_to(Function kernel, std::initializer_list<Axis> axes) const {
    const auto field = [&](int i) { return KernelBuffer(first + i * field_stride, axes); };
    kernel(field(0), field(1), field(2), field(3), field(4));
  }
};

class EmptySums : public Sums {
 public:
  EmptySums(Worker& worker, DType type, std::int64_t lanes)
      : storage_(worker.scratch, type, kFields * (lanes + kSkew)) {
    first = storage_;
    field_stride = lanes + kSkew;
    if (type == f32) {
      clear<float>();
    } else {
      clear<double>();
    }
  }

 private:
  // Keeps the fields of a lane out of one cache set.
  static constexpr std::int64_t kSkew = 48;

  template <class T>
  void clear() {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    constexpr std::array<T, kFields> kEmpty = {-0x1p62, 0, 0, -kInfinity, -kInfinity};
    for (int i = 0; i < kFields; ++i)
      std::fill_n(first.as<T>() + i * field_stride, field_stride, kEmpty[i]);
  }

  Lease storage_;
};

// Some scans side by side.
struct Block {
  Elements input;
  Elements out;
  Loop<2> lanes;
  Loop<2> steps;

  [[nodiscard]] Block moved(const Offsets<2>& by) const {
    return {input + by[0], out + by[1], lanes, steps};
  }
  [[nodiscard]] Block some_lanes(std::int64_t first, std::int64_t most) const {
    Block part = moved({first * lanes.strides[0], first * lanes.strides[1]});
    part.lanes.extent = std::min(most, lanes.extent - first);
    return part;
  }
  [[nodiscard]] Block some_steps(std::int64_t first, std::int64_t most) const {
    Block part = moved({first * steps.strides[0], first * steps.strides[1]});
    part.steps.extent = std::min(most, steps.extent - first);
    return part;
  }
};

class Scanner {
 public:
  Scanner(Isa isa, const ScanProblem& problem)
      : problem_(problem),
        type_(accumulator_for(problem.input.type)),
        values_(find_kernel(logcumsumexp_kernels, "values", isa, type_, type_)),
        width_(values_.tile_columns()) {}

  [[nodiscard]] const char* kernel_name() const { return values_.name; }

  void run(Worker& leader) const {
    const ScanPlan plan = plan_scan(problem_, width_);
    const Block block{problem_.input, problem_.out, plan.lanes, plan.steps};
    switch (plan.method) {
      case ScanPlan::Method::direct:
        return run_direct(leader, block, plan.rest);
      case ScanPlan::Method::staged:
        return run_staged(leader, block, plan.rest);
      case ScanPlan::Method::segmented:
        return leader.outer_for(iterations(plan.rest), [&](Worker& worker, std::int64_t i) {
          run_segmented(worker, block.moved(offsets_at(plan.rest, i)));
        });
    }
  }

 private:
  enum class Writes : bool { sums_only, values };

  [[nodiscard]] const SumsKernel& sums_kernel(const Worker& worker, std::string_view of) const {
    return find_kernel(logcumsumexp_sums_kernels, of, worker.isa, type_, type_);
  }

  // The kernel, on contiguous lanes in whole tiles.
  void scan(Worker& worker, const Block& block, const Loop<2>& slabs, const Sums& sums,
            Writes writes) const {
    const std::int64_t lanes = block.lanes.extent;
    const auto [steps, step_strides] = block.steps;
    const std::int64_t strips =
        std::max(ceil_div(lanes * type_.bytes(), kStripBytes),
                 worker.threads() == 1 ? 1 : ceil_div(worker.threads(), slabs.extent));
    const auto task_tiles = static_cast<int>(ceil_div(lanes / width_, strips));
    KernelBuffer input(block.input,
                       {{lanes, 1}, {steps, step_strides[0]}, {slabs.extent, slabs.strides[0]}});
    sums.pass_to(
        [&](auto&&... fields) {
          if (writes == Writes::sums_only) {
            worker.run(sums_kernel(worker, "elements").run, input, task_tiles, fields...);
            return;
          }
          worker.run(values_.run, input, problem_.exclusive, task_tiles, fields...,
                     KernelBuffer(
                         block.out,
                         {{lanes, 1}, {steps, step_strides[1]}, {slabs.extent, slabs.strides[1]}}));
        },
        {{lanes, 1}, {steps, 0}, {slabs.extent, lanes}});
  }

  // Reads each tile before it writes it, so the scan may be in place.
  void scan_in_tiles(Worker& worker, const Block& block, const Sums& sums, Writes writes) const {
    const std::int64_t lanes = round_up(block.lanes.extent, width_);
    const std::int64_t most_steps = std::max<std::int64_t>(kTileBytes / type_.bytes() / lanes, 8);
    // A short last tile would cost a call for little, and might be too short to transpose quickly.
    const std::int64_t steps = std::min(
        block.steps.extent,
        round_up(ceil_div(block.steps.extent, ceil_div(block.steps.extent, most_steps)), 8));
    const Lease tiles(worker.scratch, type_, 2 * lanes * steps);
    const Block tile{tiles, tiles + lanes * steps, {lanes, {1, 1}}, {steps, {lanes, lanes}}};
    if (lanes != block.lanes.extent)
      std::fill_n(tile.input.data, lanes * steps * type_.bytes(), std::byte{});

    for (std::int64_t first = 0; first < block.steps.extent; first += steps) {
      const Block part = block.some_steps(first, steps);
      const Loop<2>& across = part.lanes;
      const Loop<2>& along = part.steps;
      convert(worker, part.input, tile.input,
              {{across.extent, {across.strides[0], 1}}, {along.extent, {along.strides[0], lanes}}});
      scan(worker, tile.some_steps(0, along.extent), Loop<2>::once(), sums, writes);
      if (writes == Writes::sums_only) continue;
      convert(worker, tile.out, part.out,
              {{across.extent, {1, across.strides[1]}}, {along.extent, {lanes, along.strides[1]}}},
              Overflow::saturates);
    }
  }

  void run_direct(Worker& leader, const Block& block, const Loops<2>& all_rest) const {
    constexpr std::int64_t kLanesPerCall = 1 << 15;  // Bounds the scratch for their sums.
    const std::int64_t whole = block.lanes.extent / width_ * width_;
    const std::int64_t lanes = std::min(whole, kLanesPerCall);
    Loops<2> rest = all_rest;
    const Loop<2> slabs = take_loop(rest, [](const Loop<2>& loop) { return loop.fits_kernel(); });

    leader.outer_for(iterations(rest), [&](Worker& worker, std::int64_t i) {
      const Block tiled = block.moved(offsets_at(rest, i)).some_lanes(0, whole);
      for (std::int64_t slab = 0; slab < slabs.extent; slab += kLanesPerCall / lanes) {
        const Loop<2> some{std::min(kLanesPerCall / lanes, slabs.extent - slab), slabs.strides};
        for (std::int64_t lane = 0; lane < whole; lane += lanes) {
          const Block part = tiled.moved({slab * slabs.strides[0], slab * slabs.strides[1]})
                                 .some_lanes(lane, lanes);
          scan(worker, part, some, EmptySums(worker, type_, part.lanes.extent * some.extent),
               Writes::values);
        }
      }
    });
    if (whole < block.lanes.extent) run_staged(leader, block.some_lanes(whole, width_), all_rest);
  }

  void run_staged(Worker& leader, const Block& block, const Loops<2>& rest) const {
    // A strip is as narrow as can be when memory runs along the steps, unless they are few.
    const bool lanes_adjacent = std::abs(block.lanes.strides[1]) < std::abs(block.steps.strides[1]);
    const std::int64_t wanted =
        (lanes_adjacent ? kStripBytes / 2 : kTileBytes / block.steps.extent) / type_.bytes();
    const std::int64_t lanes =
        round_up(std::clamp<std::int64_t>(wanted, 1, kStripBytes / type_.bytes()), width_);
    const std::int64_t strips = ceil_div(block.lanes.extent, lanes);
    leader.parallel_for(strips * iterations(rest), [&](Worker& worker, std::int64_t i) {
      const Block strip =
          block.moved(offsets_at(rest, i / strips)).some_lanes(i % strips * lanes, lanes);
      scan_in_tiles(worker, strip, EmptySums(worker, type_, round_up(strip.lanes.extent, width_)),
                    Writes::values);
    });
  }

  // Totals each segment, scans the totals, then scans each segment from the sum before it.
  void run_segmented(Worker& leader, const Block& block) const {
    const std::int64_t segments = block.lanes.extent;
    const auto for_each_strip = [&](const Sums& sums, Writes writes) {
      leader.parallel_for(segments / width_, [&](Worker& worker, std::int64_t strip) {
        scan_in_tiles(worker, block.some_lanes(strip * width_, width_), sums + strip * width_,
                      writes);
      });
    };

    const EmptySums totals(leader, type_, segments);
    for_each_strip(totals, Writes::sums_only);

    const EmptySums before(leader, type_, segments + width_);
    (before + 1)
        .pass_to(
            [&](auto&&... fields) {
              leader.run(
                  sums_kernel(leader, "sums").run,
                  KernelBuffer(totals.first,
                               {{1, 1}, {segments, 1}, {Sums::kFields, totals.field_stride}}),
                  1, fields...);
            },
            {{1, 1}, {segments, 1}, {1, 1}});
    for_each_strip(before, Writes::values);

    Block leftover =
        block.moved({segments * block.lanes.strides[0], segments * block.lanes.strides[1]});
    leftover.lanes.extent = 1;
    leftover.steps.extent = problem_.steps.extent - segments * block.steps.extent;
    if (leftover.steps.extent > 0)
      scan_in_tiles(leader, leftover, before + segments, Writes::values);
  }

  const ScanProblem& problem_;
  DType type_;
  const ValuesKernel& values_;
  std::int64_t width_;
};

}  // namespace

void logcumsumexp_cpu(Call& call, const ScanProblem& problem) {
  Worker& leader = call.worker();
  leader.expect_work(static_cast<double>(problem.steps.extent * iterations(problem.scans)));
  const Scanner scanner(leader.isa, problem);
  call.report_kernel(scanner.kernel_name());
  scanner.run(leader);
}

}  // namespace sylvite::runtime
