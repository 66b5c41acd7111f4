// Who takes which iteration of a parallel loop. Each thread has a stretch of its own, so from call
// to call it meets the same data, which is still in its cache. Between the cores of a server
// processor, moving a line can take as long as fetching it from memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace sylvite::runtime {

class Stretches {
 public:
  Stretches(std::int64_t iterations, int threads) : count_(std::min(threads, kMost)) {
    for (int i = 0; i < count_; ++i) {
      stretches_[i].next.store(iterations * i / count_, std::memory_order_relaxed);
      stretches_[i].end = iterations * (i + 1) / count_;
    }
  }

  // Visits what is left of the thread's own stretch, and then of the others'.
  template <class Visit>
  void drain(int thread, Visit visit) {
    for (int turn = 0; turn < count_; ++turn) {
      auto& [next, end] = stretches_[(thread + turn) % count_];
      while (next.load(std::memory_order_relaxed) < end) {
        if (const std::int64_t i = next++; i < end) visit(i);
      }
    }
  }

 private:
  static constexpr int kMost = 32;  // Further threads share them.

  struct alignas(64) Stretch {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  int count_;
  std::array<Stretch, kMost> stretches_;
};

}  // namespace sylvite::runtime
