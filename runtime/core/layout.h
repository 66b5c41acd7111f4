// What a plan is made of: the loops that walk several tensors in step, and their reduction to as
// few as possible.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "runtime/core/shape.h"
#include "runtime/core/small_vector.h"

namespace sylvite::runtime {

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

// One dimension of one tensor.
struct Axis {
  std::int64_t extent;
  std::int64_t stride;
};

// An offset or a stride in each of N tensors, in elements.
template <int N>
using Offsets = std::array<std::int64_t, N>;

template <int N>
struct Loop {
  std::int64_t extent;
  Offsets<N> strides;

  static constexpr Loop once() { return {1, {}}; }
  bool operator==(const Loop&) const = default;

  [[nodiscard]] Offsets<N> at(std::int64_t iteration) const {
    Offsets<N> offsets = strides;
    for (std::int64_t& offset : offsets) offset *= iteration;
    return offsets;
  }

  // Whether a kernel can run this loop itself.
  [[nodiscard]] bool fits_kernel() const {
    return std::ranges::all_of(strides, [](std::int64_t s) { return std::abs(s) <= kMaxExtent; });
  }

  // Whether this loop and `outer` walk every tensor as one longer loop would.
  [[nodiscard]] bool chains_into(const Loop& outer) const {
    for (int t = 0; t < N; ++t) {
      if (outer.strides[t] != strides[t] * extent) return false;
    }
    return extent * outer.extent <= kMaxTiledExtent;
  }
};

// Innermost first.
template <int N>
using Loops = SmallVector<Loop<N>, SYLVITE_MAX_RANK + 2>;

template <int N>
using LoopPointers = SmallVector<Loop<N>*, SYLVITE_MAX_RANK + 2>;

// Drops loops that run once, orders the rest by one tensor's strides, and merges those that chain.
// That is usually the last tensor, the output, since no two of its strides are equal.
template <int N>
Loops<N> collapse(Loops<N> loops, int by = N - 1) {
  std::ranges::sort(loops, {}, [by](const Loop<N>& loop) { return std::abs(loop.strides[by]); });
  Loops<N> merged;
  for (const Loop<N>& loop : loops) {
    if (loop.extent == 1) continue;
    if (!merged.empty() && merged.back().chains_into(loop)) {
      merged.back().extent *= loop.extent;
    } else {
      merged.push_back(loop);
    }
  }
  return merged;
}

// Removes and returns the innermost loop that suits, or a loop that runs once if none does.
template <int N, class Predicate>
Loop<N> take_loop(Loops<N>& loops, Predicate suits) {
  const Loop<N>* const found = std::ranges::find_if(loops, suits);
  return found == loops.end() ? Loop<N>::once() : loops.take(found);
}

// Removes and returns the longest loop that a kernel can run, of at most `most` iterations.
template <int N>
Loop<N> take_longest(Loops<N>& loops, std::int64_t most = kMaxExtent) {
  const auto usable = [&](const Loop<N>& loop) {
    return loop.fits_kernel() && loop.extent <= most ? loop.extent : 0;
  };
  const Loop<N>* const longest = std::ranges::max_element(loops, {}, usable);
  return longest == loops.end() || usable(*longest) == 0 ? Loop<N>::once() : loops.take(longest);
}

template <int N>
std::int64_t iterations(const Loops<N>& loops) {
  std::int64_t count = 1;
  for (const Loop<N>& loop : loops) count *= loop.extent;
  return count;
}

template <int N>
Offsets<N> offsets_at(const Loops<N>& loops, std::int64_t iteration) {
  Offsets<N> offsets{};
  for (const Loop<N>& loop : loops) {
    for (int t = 0; t < N; ++t) offsets[t] += iteration % loop.extent * loop.strides[t];
    iteration /= loop.extent;
  }
  return offsets;
}

}  // namespace sylvite::runtime
