// Runs a checked scan on CUDA: copies the tensors that no kernel can take, and has
// scan_launches.h launch the chosen kernel on as many scans at a time as fit the grid.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>

#include "runtime/scan/scan_choice.h"
#include "runtime/scan/scan_launches.h"
#include "runtime/scan/scan_problem.h"
#include "runtime/staging/stand_in.h"

namespace sylvite::runtime {

template <int N>
class CudaScan {
 public:
  CudaScan(Worker& worker, const ScanTables& tables, const ScanProblem<N>& problem)
      : worker_(worker), tables_(tables), p_(problem) {}

  const char* run() {
    check_length();
    stage_tensors();
    const ScanChoice<N> choice = choose_scan(tables_, p_);
    const ScanKernel& kernel = choice.kernel;
    launch_all(kernel, choice.lanes, choice.walks);
    if (const auto& output = stand_ins_.back()) output->write_back(worker_, p_.form->overflow);
    return kernel.name;
  }

 private:
  void check_length() const {
    const int parts = std::max(std::ranges::max(p_.form->operand_parts), p_.form->value_parts);
    if (p_.steps.extent > kMaxTiledExtent / parts) {
      unsupported("input has size ", p_.steps.extent, " along dim, but on CUDA the limit is ",
                  kMaxTiledExtent / parts);
    }
  }

  void stage_tensors() {
    // A kernel for 16-bit floats takes the operands and the output all in one type.
    const auto is_like_output = [&](int t) { return p_.tensors[t].type == p_.tensors.back().type; };
    const bool takes_16_bits =
        p_.form->has_16_bits_on_cuda && std::ranges::all_of(kStepped<N>, is_like_output);
    const bool fits = p_.steps.fits_kernel();
    for (const int t : kStepped<N>) {
      if (!fits || (!takes_16_bits && p_.tensors[t].type.bits == 16)) stage(t, fits);
    }
    if (p_.has_initial() && p_.tensors[kInitial<N>].type.bits == 16) stage(kInitial<N>, true);
  }

  void stage(int t, bool keeps_order) {
    Loop<N> parts{p_.parts(t), p_.part_strides};
    LoopPointers<N> loops{&parts};
    if (t != kInitial<N>) loops.push_back(&p_.steps);
    for (Loop<N>& loop : p_.scans) loops.push_back(&loop);
    if (keeps_order) {
      std::ranges::sort(loops, {}, [t](const Loop<N>* loop) { return std::abs(loop->strides[t]); });
    }
    stand_ins_[t].emplace(worker_, t == kOutput<N> ? StandIn::For::output : StandIn::For::input,
                          p_.tensors[t], t, loops);
    p_.part_strides = parts.strides;
  }

  // All but the lanes and slabs of tensor `t`.
  [[nodiscard]] Scans one_scan(const ScanKernel& kernel, int t) const {
    if (t == kInitial<N>) {
      // A kernel refuses a buffer that is null or lacks fields, though it will not read them.
      const Elements unread{p_.tensors.front().data, p_.accumulator()};
      return {p_.has_initial() ? p_.tensors[t] : unread,
              {p_.form->fields(), p_.part_strides[t]},
              {1, 0}};
    }
    const Axis steps{p_.steps.extent, p_.steps.strides[t]};
    if (kernel.variant != ScanJob::vectors) {
      return {p_.tensors[t], {p_.parts(t), p_.part_strides[t]}, steps};
    }
    const std::int64_t length = 16 / kernel.input.bytes();
    return {p_.tensors[t] + (steps.stride < 0 ? 1 - length : 0),
            {length, 1},
            {steps.extent / length, steps.stride * length}};
  }

  void launch_all(const ScanKernel& kernel, const Loop<N>& chosen, bool walks) {
    Loops<N> rest = p_.scans;
    std::ranges::sort(rest, std::greater(), &Loop<N>::extent);
    const Loop<N> lanes = take_loop(rest, [&](const Loop<N>& loop) { return loop == chosen; });
    const Loop<N> slabs = take_loop(rest, [](const Loop<N>& loop) { return loop.fits_kernel(); });

    // Each launch's tiles and slabs fit the grid, and their sums' strides fit int32.
    const std::int64_t most_scans =
        std::max<std::int64_t>((1 << 28) / ceil_div(p_.steps.extent, kernel.tile_rows), 1);
    const std::int64_t most_lanes = std::min(lanes.extent, most_scans);
    const std::int64_t most_slabs = std::min<std::int64_t>(most_scans / most_lanes, 65535);
    const ScanLaunches launches{worker_, tables_, *p_.form, p_.steps.strides.front() < 0, walks};
    const auto launch = [&](const Offsets<N>& at, std::int64_t lane, std::int64_t slab) {
      const auto part = [&](int t) {
        Scans scans = one_scan(kernel, t);
        scans.first = scans.first + (at[t] + lanes.strides[t] * lane + slabs.strides[t] * slab);
        scans.lanes = {std::min(most_lanes, lanes.extent - lane), lanes.strides[t]};
        scans.slabs = {std::min(most_slabs, slabs.extent - slab), slabs.strides[t]};
        return scans;
      };
      std::array<Scans, kScanOperands<N>> operands{};
      for (int t = 0; t < kScanOperands<N>; ++t) operands[t] = part(t);
      const Carries initial{part(kInitial<N>), p_.has_initial() ? p_.form->initial_fields : 0};
      launches.scan(kernel, kernel.variant, operands, initial, p_.steps.extent, p_.exclusive,
                    part(kOutput<N>));
      // Later launches need no more scratch than this one.
      worker_.overwrites_input |= p_.in_place();
    };
    for (std::int64_t lane = 0; lane < lanes.extent; lane += most_lanes) {
      for (std::int64_t i = 0; i < iterations(rest); ++i) {
        for (std::int64_t slab = 0; slab < slabs.extent; slab += most_slabs) {
          launch(offsets_at(rest, i), lane, slab);
        }
      }
    }
  }

  Worker& worker_;
  const ScanTables& tables_;
  ScanProblem<N> p_;  // With the stand-ins in place of their tensors.
  std::array<std::optional<StandIn>, N> stand_ins_;
};

// Returns the name of its main kernel.
template <int N>
const char* scan_cuda(Worker& worker, const ScanTables& tables, const ScanProblem<N>& problem) {
  problem.check_operand_count();
  return CudaScan<N>(worker, tables, problem).run();
}

}  // namespace sylvite::runtime
