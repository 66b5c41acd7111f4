#include "runtime/core/overlap.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>

#include "runtime/core/error.h"

namespace sylvite::runtime {

namespace {

// Any multiple of `stride`, from none to `most` of them.
struct Steps {
  std::int64_t stride;
  std::int64_t most;
};

using StepList = SmallVector<Steps, 2 * SYLVITE_MAX_RANK + 1>;

// A tensor's bytes are at `first` plus any choice of steps.
struct Footprint : ByteRange {
  StepList steps;
};

Footprint footprint(const Tensor& tensor) {
  const std::int64_t bytes = tensor.type.bytes();
  const auto address = reinterpret_cast<std::intptr_t>(tensor.data);
  Footprint result;
  result.first = address;
  result.last = address + bytes - 1;
  result.steps.push_back({1, bytes - 1});
  for (int d = 0; d < tensor.rank(); ++d) {
    const std::int64_t stride = tensor.strides[d] * bytes;
    const std::int64_t most = tensor.sizes[d] - 1;
    (stride < 0 ? result.first : result.last) += stride * most;
    if (most > 0) result.steps.push_back({std::abs(stride), most});
  }
  return result;
}

bool overlaps_itself(Footprint tensor) {
  std::ranges::sort(tensor.steps, {}, &Steps::stride);
  std::int64_t reach = 0;
  for (const Steps& steps : tensor.steps) {
    if (steps.stride <= reach) return true;
    reach += steps.stride * steps.most;
  }
  return false;
}

// Whether some choice of steps, which are longest first, adds up to `distance`. `reach` is their
// greatest sum. The problem is hard in general, so it says yes when the budget runs out.
bool can_reach(std::span<const Steps> steps, std::int64_t reach, std::int64_t distance,
               int& budget) {
  if (steps.empty() || steps.front().stride == 0) return distance == 0;
  const auto [stride, most] = steps.front();
  const std::int64_t rest = reach - stride * most;
  for (std::int64_t n = std::min(most, distance / stride); n >= 0 && distance - n * stride <= rest;
       --n) {
    if (--budget < 0 || can_reach(steps.subspan(1), rest, distance - n * stride, budget)) {
      return true;
    }
  }
  return false;
}

// They share a byte if steps up from a's first and steps down from b's last can meet.
bool overlap(const Footprint& a, const Footprint& b) {
  if (a.last < b.first || b.last < a.first) return false;
  StepList steps = a.steps;
  for (const Steps& more : b.steps) {
    Steps* const same = std::ranges::find(steps, more.stride, &Steps::stride);
    if (same == steps.end()) {
      steps.push_back(more);
    } else {
      same->most += more.most;
    }
  }
  std::ranges::sort(steps, std::greater(), &Steps::stride);
  const std::int64_t reach = (a.last - a.first) + (b.last - b.first);
  const std::int64_t distance = b.last - a.first;

  // The longer steps move in multiples of their common divisor, and the rest must do the remainder.
  std::int64_t divisor = 0;
  std::int64_t rest = reach;
  for (const Steps& longer : steps) {
    divisor = std::gcd(divisor, longer.stride);
    rest -= longer.stride * longer.most;
    if (distance % divisor > rest) return false;
  }
  int budget = 100'000;
  return can_reach(steps, reach, distance, budget);
}

bool holds_elements(MaybeTensor tensor) {
  return tensor.get() != nullptr && !tensor.get()->empty();
}

}  // namespace

ByteRange byte_range(const Tensor& tensor) { return footprint(tensor); }

void check_disjoint(std::initializer_list<MaybeTensor> outputs,
                    std::initializer_list<MaybeTensor> inputs) {
  for (const MaybeTensor* it = outputs.begin(); it != outputs.end(); ++it) {
    if (!holds_elements(*it)) continue;
    const Tensor& output = *it->get();
    const Footprint written = footprint(output);
    if (overlaps_itself(written)) {
      invalid(output.name, " overlaps itself: it has shape ", output.sizes, " and strides ",
              output.strides);
    }
    const auto check = [&](MaybeTensor other) {
      if (holds_elements(other) && overlap(written, footprint(*other.get()))) {
        invalid(output.name, " overlaps ", other.get()->name);
      }
    };
    std::for_each(outputs.begin(), it, check);
    std::ranges::for_each(inputs, check);
  }
}

}  // namespace sylvite::runtime
