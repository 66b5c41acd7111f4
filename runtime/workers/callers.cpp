#include "runtime/workers/callers.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "runtime/core/processor.h"

namespace sylvite::runtime {

namespace {

alignas(64) std::atomic<int> callers = 0;

}  // namespace

Caller::Caller() {
  // The other callers do not exist in a child.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { callers = 0; });
  callers.fetch_add(1, std::memory_order_relaxed);
}

Caller::~Caller() { callers.fetch_sub(1, std::memory_order_relaxed); }

int Caller::count() { return std::max(callers.load(std::memory_order_relaxed), 1); }

int Caller::count_once_there_are(int expected) {
  using Clock = std::chrono::steady_clock;
  if (const int now = count(); now >= expected) return now;
  const auto deadline = Clock::now() + std::chrono::microseconds(2);
  while (count() < expected && Clock::now() < deadline) pause_briefly();
  return count();
}

}  // namespace sylvite::runtime
