// What layer_norm and softmax do after their checks: they bring the rows of several tensors to a
// kernel, in bands on the CPU, and in as few launches as can be on CUDA.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "protocol/norms.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/staging/stand_in.h"

namespace sylvite::runtime {

// The first tensor is the input, and the last the output.
template <int N>
struct RowPass {
  static constexpr int kInput = 0, kOutput = N - 1;

  std::array<Elements, N> tensors;
  Loop<N> columns;
  Loops<N> rows;

  // Each tensor broadcasts to the output.
  static RowPass over(const std::array<const Tensor*, N>& tensors) {
    const Tensor& out = *tensors.back();
    RowPass pass;
    for (int t = 0; t < N; ++t) pass.tensors[t] = tensors[t]->elements();
    for (int d = 0; d < out.rank(); ++d) {
      Loop<N> loop{out.sizes[d], {}};
      for (int t = 0; t < N; ++t) loop.strides[t] = tensors[t]->stride_as_part_of(out.rank(), d);
      d == out.rank() - 1 ? void(pass.columns = loop) : pass.rows.push_back(loop);
    }
    pass.rows = collapse(pass.rows);
    return pass;
  }

  // Whether a CPU kernel needs tensor `t` copied.
  [[nodiscard]] bool needs_copy(int t) const {
    return tensors[t].type.bits == 16 || (columns.extent > 1 && columns.strides[t] != 1);
  }

  // Puts dense, wide scratch in the place of tensor `t`.
  void stage(std::optional<StandIn>& stand_in, Worker& worker, int t) {
    LoopPointers<N> loops{&columns};
    for (Loop<N>& loop : rows) loops.push_back(&loop);
    stand_in.emplace(worker, t == kOutput ? StandIn::For::output : StandIn::For::input, tensors[t],
                     t, loops);
  }

  // What a band's kernel prefetches, in elements from the input.
  [[nodiscard]] std::int64_t to_next_band() const { return rows[0].at(rows[0].extent)[kInput]; }
  [[nodiscard]] std::int64_t to_output() const {
    const auto address = [&](int t) { return reinterpret_cast<std::intptr_t>(tensors[t].data); };
    return (address(kOutput) - address(kInput)) / tensors[kInput].type.bytes();
  }

  [[nodiscard]] Axis along(const Loop<N>& loop, int t) const {
    return {loop.extent, loop.strides[t]};
  }
  [[nodiscard]] KernelBuffer row_buffer(int t) const { return {tensors[t], {along(columns, t)}}; }
  // For a band, which has one loop of rows, or a launch, which has three.
  [[nodiscard]] KernelBuffer buffer(int t) const {
    if (rows.size() == 1) return {tensors[t], {along(columns, t), along(rows[0], t)}};
    return {tensors[t],
            {along(columns, t), along(rows[0], t), along(rows[1], t), along(rows[2], t)}};
  }
};

// Calls visit(worker, band) for bands of rows that fit the first-level cache, or for single rows.
template <int N, class Visit>
void for_each_band(Worker& leader, const RowPass<N>& pass, bool in_place, Visit visit) {
  constexpr std::int64_t kBandBytes = 16 << 10, kPadding = 32;
  constexpr int kMostLeases = 4;  // Three stand-ins, and the kernel's own.
  Loops<N> outer = pass.rows;
  const Loop<N> rows = take_longest(outer);
  const std::int64_t row_bytes =
      round_up(pass.columns.extent, kPadding) * accumulator_for(pass.tensors[0].type).bytes();
  const std::int64_t size = std::clamp<std::int64_t>(
      kBandBytes / row_bytes, 1, std::min<std::int64_t>(protocol::kMostRowsInBand, rows.extent));
  const std::int64_t bands = ceil_div(rows.extent, size), count = bands * iterations(outer);
  leader.expect_work(static_cast<double>(count * size) * static_cast<double>(row_bytes) / 16);
  if (in_place) {
    leader.reserve_on_every_thread(kMostLeases, size * row_bytes + 8 * kPadding);
    leader.overwrites_input = true;
  }
  leader.parallel_in_runs(count, [&](Worker& worker, std::int64_t i) {
    const std::int64_t first = i % bands * size;
    RowPass<N> band{pass.tensors + offsets_at(outer, i / bands) + rows.at(first),
                    pass.columns,
                    {{std::min(size, rows.extent - first), rows.strides}}};
    visit(worker, band);
  });
}

// Calls visit(launch) for parts of the pass that have three loops of rows.
template <int N, class Visit>
void for_each_launch(const RowPass<N>& pass, Visit visit) {
  Loops<N> outer = pass.rows;
  RowPass<N> launch{pass.tensors, pass.columns, {}};
  for (int d = 0; d < 3; ++d) {
    launch.rows.push_back(take_longest(outer, kMaxTiledExtent / iterations(launch.rows)));
  }
  for (std::int64_t i = 0, count = iterations(outer); i < count; ++i) {
    launch.tensors = pass.tensors + offsets_at(outer, i);
    visit(launch);
  }
}

// On CUDA a warp takes a row, and a whole block a long one.
template <class Table>
const auto& find_row_kernel(const Table& table, Target target, DType type, std::int64_t width) {
  constexpr std::int64_t kLongestForWarp = 2048;
  if (target.device == DeviceKind::cpu) {
    return find_kernel(table, target, {.input = accumulator_for(type)});
  }
  return find_kernel(table, [&](const auto& kernel) {
    return kernel.target == target && kernel.input == type &&
           (kernel.tile_rows == 1) == (width > kLongestForWarp);
  });
}

// The checks that both operators and their shape functions start with.
inline void check_rows(const Shape& input) {
  check_float(input.name, input.type);
  if (input.rank() == 0) invalid(input.name, " is 0-D, but it must have at least one dimension");
  if (input.sizes[input.rank() - 1] > kMaxTiledExtent) {
    unsupported(input.name, " has shape ", input.sizes, ", but the limit on its last size is ",
                kMaxTiledExtent);
  }
}

}  // namespace sylvite::runtime
