// Scratch follows recent use: when a context gives it back, and when it keeps it.
#include "bag/embedding_bag_backward_tester.h"
#include "context/scratch_fixture.h"
#include "harness/environment.h"
#include "harness/fixture.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

using ScratchLifetime = ScratchTest;
SYLVITE_ON_BACKENDS(ScratchLifetime, (std::array{kBest, kCuda}));

TEST_P(ScratchLifetime, OneLargeCallDoesNotKeepItsMemory) {
  large_call();
  ASSERT_GT(allocator_.live_bytes(), kLarge);
  small_calls(1000);
  EXPECT_LT(allocator_.live_bytes(), kLarge / 16);
}

TEST_P(ScratchLifetime, SmallScratchStays) {
  require(succeeded(call_with_scratch(kLarge / 8).run()));
  const std::size_t held = allocator_.live_bytes();
  const std::int64_t allocations = allocator_.allocations();
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(succeeded(logcumsumexp({f32, {0}}).run()));
  require(succeeded(call_with_scratch(kLarge / 8).run()));
  EXPECT_GT(held, kLarge / 8);
  EXPECT_EQ(allocator_.allocations(), allocations);
}

TEST_P(ScratchLifetime, ARepeatingCycleAllocatesNothing) {
  const auto allocations_in_cycles = [&](int cycles, int length) {
    const std::int64_t before = allocator_.allocations();
    for (int cycle = 0; cycle < cycles; ++cycle) {
      large_call();
      small_calls(length);
    }
    return allocator_.allocations() - before;
  };
  EXPECT_GT(allocations_in_cycles(1, 400), 0);
  EXPECT_EQ(allocations_in_cycles(4, 400), 0);
  allocations_in_cycles(2, 2000);  // A long cycle has to be seen to repeat.
  EXPECT_EQ(allocations_in_cycles(2, 2000), 0);
  small_calls(5000);
  EXPECT_LT(allocator_.live_bytes(), kLarge / 16);
}

TEST_P(ScratchLifetime, CanBeReleasedAtOnce) {
  const Bytes bits = large_call();
  ASSERT_TRUE(succeeded(sylvite_context_release_scratch(context_.get())));
  EXPECT_EQ(allocator_.live_bytes(), 0U);
  EXPECT_TRUE(large_call() == bits);
}

// Each of these holds blocks that are of no use to the next, or larger than it needs.
TEST_P(ScratchLifetime, WhatFitsInANewContextFitsInAUsedOne) {
  Calls calls = on_simulated_device() ? Calls() : every_large_call(f16, random_);
  add(calls, call_with_scratch(kLarge));
  add(calls, call_with_scratch(kLarge + kLarge / 40));
  add(calls, BagBackwardTester({}, Tensor(f32, {9, 4}).fill(1),
                               {Tensor(f32, {5, 4}), Tensor(i64, {9, 300}).fill(1)}));
  context_ = Context(GetParam(), allocator_.options(1));
  for (const auto& call : calls) {
    const std::size_t needed = peak_scratch(*call, GetParam());
    allocator_.limit_to(needed);
    EXPECT_TRUE(succeeded(call->on(context_).run())) << call->describe();
    call->on({});
  }
}

TEST(NullContext, GivesBackItsScratchOverLaterCallsOrAtOnce) {
  constexpr std::int64_t kElements = 8 << 20;
  const Tensor x = Tensor(f32, {kElements}).fill(1);
  LogcumsumexpTester gradient({}, x, 0, x);
  const auto bytes_freed_by = [&](const std::function<void()>& action) {
    require(succeeded(gradient.run()));
    const auto before = static_cast<std::int64_t>(ProcessBytes().mapped);
    action();
    return before - static_cast<std::int64_t>(ProcessBytes().mapped);
  };
  const auto release = [] { require(succeeded(sylvite_context_release_scratch(nullptr))); };
  release();  // There may be no context yet.
  EXPECT_GT(bytes_freed_by(release), 4 * kElements);
  EXPECT_GT(bytes_freed_by([] {
              LogcumsumexpTester small({}, Tensor(f32, {9}).fill(1), 0);
              for (int i = 0; i < 1000; ++i) require(succeeded(small.run()));
            }),
            4 * kElements);
}

}  // namespace
}  // namespace sylvite_test
