// What happens when a host's allocator has no scratch to give.
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "harness/host_allocator.h"

namespace sylvite_test {
namespace {

using Scratch = BackendTest;
SYLVITE_ON_BACKENDS(Scratch, kKernelBackends);

TEST_P(Scratch, EachFailedAllocationIsReportedAndLeavesTheContextUsable) {
  int failures = 0;
  for (const auto& call : every_large_call(f16, random_)) {
    ASSERT_TRUE(succeeded(call->on(context_).run()));
    const Bytes expected = call->output_bits();
    for (std::int64_t successes = 0;; ++successes) {
      HostAllocator allocator(GetParam().device);
      call->on(Context(GetParam(), allocator.options(2)));
      allocator.fail_after(successes);
      Outcome outcome = call->run();
      if (allocator.has_failed()) {
        ++failures;
        EXPECT_TRUE(failed(outcome, SYLVITE_OUT_OF_MEMORY, {})) << call->describe();
        allocator.recover();
        outcome = call->run();
      }
      EXPECT_TRUE(succeeded(outcome) && call->output_bits() == expected) << call->describe();
      call->on({});
      if (!allocator.has_failed()) break;
    }
  }
  EXPECT_GT(failures, 0);
}

TEST_P(Scratch, ACallThatStartsAgainAfterAFailedAllocationGivesTheSameBits) {
  for (const auto& call : every_large_call(f16, random_)) {
    const Bytes expected = bits_on(context_, *call);
    for (std::int64_t successes = 0;; ++successes) {
      if (!is_sampled(3)) continue;
      HostAllocator allocator(GetParam().device);
      allocator.fail_once_after(successes);
      EXPECT_TRUE(bits_on(Context(GetParam(), allocator.options(2)), *call) == expected)
          << call->describe();
      call->on({});
      if (!allocator.has_failed()) break;
    }
  }
}

}  // namespace
}  // namespace sylvite_test
