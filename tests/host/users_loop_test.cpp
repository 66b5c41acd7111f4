// The host's own loops on a context's threads, and how callers share the processors.
#include <sched.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include <sylvite/sylvite.hpp>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

int processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

// Long enough for every thread that is invited to take a part.
std::size_t threads_in_a_loop(sylvite_context* context) {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  const auto note_thread = [&](std::int64_t) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const std::scoped_lock lock(mutex);
    seen.insert(std::this_thread::get_id());
  };
  sylvite::parallel_for(200, note_thread, context);
  return seen.size();
}

TEST(UsersLoop, RunsEachTaskOnce) {
  for (const Context& context :
       {Context(), Context(kBest, {.threads = 1}), Context(kBest, {.threads = 5})}) {
    for (const int count : {0, 1, 2, 1000}) {
      std::vector<std::atomic<int>> runs(count);
      sylvite::parallel_for(count, [&](std::int64_t i) { ++runs.at(i); }, context.get());
      EXPECT_EQ(std::ranges::count_if(runs, [](const auto& each) { return each == 1; }), count);
    }
  }
}

TEST(UsersLoop, HasTheContextsThreads) {
  EXPECT_EQ(threads_in_a_loop(Context(kBest, {.threads = 1}).get()), 1);
  EXPECT_EQ(threads_in_a_loop(Context(kBest, {.threads = 3}).get()), 3);
}

TEST(UsersLoop, TasksMayCallOperatorsAndLoopsOnTheSameContextOrOnOthers) {
  const std::vector<Bytes> alone = sample_bits({});
  for (const Context& context : {Context(), Context(kBest, {.threads = 3})}) {
    const auto task = [&](std::int64_t i) {
      const Context used = i == 0 ? Context(kBest) : i == 1 ? Context() : context;
      const auto inner = [&](std::int64_t) { EXPECT_TRUE(sample_bits(used) == alone); };
      sylvite::parallel_for(1, inner, context.get());
    };
    sylvite::parallel_for(4, task, context.get());
  }
}

TEST(UsersLoop, PassesOnWhatATaskThrowsAndLeavesTheContextUsable) {
  const Context context(kBest, {.threads = 3});
  const auto throws_once = [](std::int64_t i) {
    if (i == 7) throw std::domain_error("seven");
  };
  EXPECT_THROW(sylvite::parallel_for(100, throws_once, context.get()), std::domain_error);
  EXPECT_EQ(threads_in_a_loop(context.get()), 3);
}

TEST(UsersLoop, RefusesNoTaskAndANegativeCount) {
  const auto nothing = [](void*, std::int64_t) {};
  EXPECT_TRUE(failed(sylvite_context_parallel_for(nullptr, 1, nullptr, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"task"}));
  EXPECT_TRUE(failed(sylvite_context_parallel_for(nullptr, -1, nothing, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"count", "-1"}));
}

// Each of these threads stays in a call until this ends.
class OtherCallers {
 public:
  explicit OtherCallers(int count) : started_(count) {
    for (int i = 0; i < count; ++i) {
      threads_.emplace_back([this] {
        sylvite::parallel_for(1, [this](std::int64_t) { started_.count_down(), may_end_.wait(); });
      });
    }
    started_.wait();
  }
  OtherCallers(const OtherCallers&) = delete;
  OtherCallers& operator=(const OtherCallers&) = delete;
  ~OtherCallers() { may_end_.count_down(); }

 private:
  std::latch started_, may_end_{1};
  std::vector<std::jthread> threads_;
};

TEST(BusyServer, LeavesEachCallerOneThreadUnlessItAskedForMore) {
  const OtherCallers others(processors());
  EXPECT_EQ(threads_in_a_loop(nullptr), 1);
  EXPECT_EQ(threads_in_a_loop(Context(kBest).get()), 1);
  EXPECT_EQ(threads_in_a_loop(Context(kBest, {.threads = 2}).get()), 2);
}

TEST(BusyServer, GivesALongLoopMoreThreadsOnceTheOthersHaveGone) {
  if (threads_in_a_loop(Context(kBest).get()) == 1) GTEST_SKIP() << "one processor";
  std::optional<OtherCallers> others(processors());
  const std::thread::id own = std::this_thread::get_id();
  std::atomic<bool> was_helped = false;
  sylvite::parallel_for(200, [&](std::int64_t i) {
    if (i == 3) others.reset();
    if (std::this_thread::get_id() != own) was_helped = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  });
  EXPECT_TRUE(was_helped);
}

}  // namespace
}  // namespace sylvite_test
