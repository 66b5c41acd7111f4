// Results do not depend on how many threads there are, or whose they are.
#include <algorithm>
#include <thread>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

// A host's parallel-for. Each task gets a new thread, the last task first.
struct HostThreads {
  static void parallel_for(void* state, std::int32_t count, void (*task)(void*, std::int32_t),
                           void* work) {
    auto& self = *static_cast<HostThreads*>(state);
    self.most_tasks = std::max(self.most_tasks, count);
    std::vector<std::jthread> threads;
    for (std::int32_t i = count; i-- > 0;) {
      threads.emplace_back(task, work, i);
      if (self.one_at_a_time) threads.back().join();
    }
  }

  sylvite_context_options options(std::int32_t threads) {
    return {.threads = threads, .parallel_for = parallel_for, .parallel_for_state = this};
  }

  bool one_at_a_time = false;
  std::int32_t most_tasks = 0;
};

class Threads : public BackendTest {
 protected:
  void expect_the_bits_of_one_thread(Dtype dtype, const std::vector<Context>& contexts) {
    const Context serial(GetParam(), {.threads = 1});
    for (const auto& call : every_large_call(dtype, random_)) {
      const Bytes expected = bits_on(serial, *call);
      for (const Context& context : contexts) {
        EXPECT_TRUE(bits_on(context, *call) == expected) << call->describe();
      }
    }
  }
};
SYLVITE_ON_BACKENDS(Threads, kCpuBackends);

TEST_P(Threads, SameBitsOnOneTwoAndSeven) {
  const Context two(GetParam(), {.threads = 2});
  const Context seven(GetParam(), {.threads = 7});
  for (const Dtype dtype : kFloatTypes) expect_the_bits_of_one_thread(dtype, {two, seven, seven});
}

TEST_P(Threads, SameBitsOnTheHostsThreads) {
  for (const bool one_at_a_time : {false, true}) {
    HostThreads host = {one_at_a_time};
    expect_the_bits_of_one_thread(f32, {Context(GetParam(), host.options(5))});
    EXPECT_GT(host.most_tasks, 1);
    EXPECT_LE(host.most_tasks, 5);
  }
}

TEST(NullContext, ComputesEveryOperator) {
  Random random(0);
  for (const auto& call : every_large_call(f32, random)) EXPECT_TRUE(call->matches_reference());
}

}  // namespace
}  // namespace sylvite_test
