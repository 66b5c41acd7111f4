#include "harness/limits.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <vector>

#include "harness/environment.h"
#include "harness/failure.h"
#include "harness/host_allocator.h"

namespace sylvite_test {

void expect_under_caps(const std::function<void()>& checks) {
  expect_in_a_new_process([&] {
    const auto cap = [](auto resource, rlim_t most) {
      const rlimit limit = {most, most};
      ASSERT_EQ(setrlimit(resource, &limit), 0);
    };
    cap(RLIMIT_CPU, 5);
    cap(RLIMIT_AS, ProcessBytes().mapped + (64 << 20));
    checks();
  });
}

void expect_past_limit(std::initializer_list<Outcome> outcomes, const Words& words) {
  for (const Outcome& outcome : outcomes) require(failed(outcome, SYLVITE_UNSUPPORTED, words));
}

void expect_past_cuda_limit(sylvite_status (*call)(sylvite_context*, const sylvite_tensor* views),
                            std::initializer_list<const sylvite_tensor*> claimed) {
  HostAllocator allocator(kCuda.device);
  const Context context(kCuda, allocator.options());
  std::vector<sylvite_tensor> views;
  for (const sylvite_tensor* each : claimed) views.emplace_back(*each).device = kCuda.device;
  EXPECT_TRUE(failed(call(context.get(), views.data()), SYLVITE_UNSUPPORTED, {"CUDA", "limit"}));
  EXPECT_EQ(allocator.allocations(), 0);
}

}  // namespace sylvite_test
