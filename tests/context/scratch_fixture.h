// The fixture of tests that watch a context's scratch come and go.
#pragma once

#include "bag/embedding_bag_tester.h"
#include "harness/calls/sample_calls.h"
#include "harness/failure.h"
#include "harness/fixture.h"
#include "harness/host_allocator.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {

class ScratchTest : public BackendTest {
 protected:
  static constexpr std::size_t kLarge = 2 << 20;

  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    // With real threads, one that was late for every task so far could allocate in any call.
    sylvite_context_options options = allocator_.options(2);
    options.parallel_for = last_task_first;
    context_ = Context(GetParam(), options);
  }
  void TearDown() override { context_ = {}; }

  // A gradient takes 8 bytes of scratch for each element, in one block.
  [[nodiscard]] LogcumsumexpTester call_with_scratch(std::size_t bytes) const {
    const Tensor x = Tensor(f32, {static_cast<std::int64_t>(bytes / 8) + 1}).fill(1);
    return {context_, x, 0, x};
  }

  Bytes large_call() {
    LogcumsumexpTester call = call_with_scratch(kLarge);
    return bits_on(context_, call);
  }

  // These take scratch too, and would be content with the large block.
  void small_calls(int count) {
    const Tensor ones = Tensor(f32, {2, 2}).fill(1);
    auto call = embedding_bag(ones, Tensor(i64, {1, 2}).fill(1), std::nullopt);
    call.through([&](const Invoke& invoke, const DeviceCopies&) {
      for (int i = 1; i < count; ++i) require(succeeded(invoke_and_wait(invoke, context_)));
      return invoke_and_wait(invoke, context_);
    });
    require(call.matches_reference());
  }

  HostAllocator allocator_{GetParam().device};
};

}  // namespace sylvite_test
