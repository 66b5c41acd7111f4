#include "generators/bag/merge_sort.h"

#include <utility>

#include "generators/common/search.h"

namespace sylvite::generators {

using namespace Halide;

// Batcher's odd-even merge sort.
std::vector<Expr> sorted_by_network(std::vector<Expr> keys) {
  for (int run = 1; run < kKeysInThread; run *= 2) {
    for (int gap = run; gap > 0; gap /= 2) {
      for (int i = gap % run; i + gap < kKeysInThread; ++i) {
        const bool is_lower = (i - gap % run) / gap % 2 == 0;
        if (!is_lower || i / (2 * run) != (i + gap) / (2 * run)) continue;
        const Expr smaller = min(keys[i], keys[i + gap]);
        keys[i + gap] = max(std::exchange(keys[i], smaller), keys[i + gap]);
      }
    }
  }
  return keys;
}

Merge merge_pairs(const std::function<Expr(const Expr&)>& read, const Expr& count,
                  const Expr& run_bits, const std::vector<Var>& at) {
  const Var thread("thread"), step("step");
  std::vector<Var> each_thread = at;
  each_thread.front() = thread;
  const auto key = [&](const Expr& position) { return read(clamp(position, 0, count - 1)); };

  const Expr run = Expr(1) << cast<uint32_t>(run_bits);
  const Expr before = (thread * kKeysInThread) & (run - 1 + run);  // In this thread's pair.
  const Expr first = thread * kKeysInThread - before;
  const Expr in_first = min(run, count - first), second = first + in_first;
  const Expr in_second = min(run, count - second);

  Merge s{.walk = Func("walk"), .merged = Func("merged")};
  const Expr fewest = max(before - in_second, 0);
  s.skipped = count_while(each_thread, min(before, in_first) - fewest, run, [&](const Expr& i) {
    return key(first + fewest + i) < key(second + (before - 1 - fewest - i));
  });

  const auto walk = [&](const Expr& which, const Expr& whose) {
    std::vector<Expr> position(at.begin(), at.end());
    position.front() = whose;
    position.insert(position.begin(), which);
    return s.walk(position);
  };
  const RDom each(0, kKeysInThread);
  walk(step, thread) = Tuple(undef<int32_t>(), undef<int64_t>());
  const Expr i =
      select(each == 0, fewest + s.skipped(each_thread), walk(max(each - 1, 0), thread)[0]);
  const Expr j = before + each - i;
  const Expr a = key(first + i), b = key(second + j);
  const Expr takes_first = j >= in_second || (i < in_first && a < b);
  walk(each, thread) = Tuple(i + cast<int32_t>(takes_first), select(takes_first, a, b));
  s.merged(at) = walk(at.front() % kKeysInThread, at.front() / kKeysInThread)[1];
  return s;
}

}  // namespace sylvite::generators
