// Scratch is given back only when no queued work and no graph can still use it. The simulator runs
// work as late as it may, and stops at any access to freed memory.
#include "context/scratch_fixture.h"
#include "cuda/driver.h"
#include "cuda/fixture.h"
#include "cuda/graph.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

class CudaScratch : public ScratchTest {
 protected:
  [[nodiscard]] Outcome release() const { return sylvite_context_release_scratch(context_.get()); }
  void use(const Stream& stream) const {
    require(succeeded(sylvite_context_set_stream(context_.get(), stream.get())));
  }
  void empty_calls(int count) const {
    const std::int64_t size = 0;
    const sylvite_tensor empty = {
        .device = GetParam().device, .ndim = 1, .dtype = to_api(f32), .shape = &size};
    for (int i = 0; i < count; ++i) {
      require(succeeded(sylvite_logcumsumexp(context_.get(), &empty, 0, &empty, nullptr)));
    }
  }
};
SYLVITE_ON_BACKENDS(CudaScratch, kDevices);

TEST_P(CudaScratch, ReleaseWaitsForTheWorkThatUsesIt) {
  for (const auto& call : every_queued_call(context_, random_)) {
    call->through([&](const Invoke& invoke, const DeviceCopies&) {
      require(succeeded(invoke(context_.get())));
      require(succeeded(release()));
      EXPECT_EQ(allocator_.live_bytes(), 0U);
      return sylvite_context_synchronize(context_.get());
    });
    EXPECT_TRUE(call->matches_reference());
  }
}

TEST_P(CudaScratch, AnOutgrownBlockIsFreed) {
  require(succeeded(call_with_scratch(kLarge * 2 / 3).run()));
  large_call();
  empty_calls(100);
  LogcumsumexpTester alone = call_with_scratch(kLarge);
  EXPECT_LT(allocator_.live_bytes(), peak_scratch(alone, GetParam()) + kLarge / 4);
}

TEST_P(CudaScratch, AStreamThatIsGoneLosesItsScratchAfterItsWork) {
  auto call = call_with_scratch(kLarge);
  call.through([&](const Invoke& invoke, const DeviceCopies&) {
    {
      const Stream brief = new_stream(GetParam().device);
      use(brief);
      require(succeeded(invoke(context_.get())));
    }
    use(context_.stream());
    empty_calls(700);
    const OnDevice scope(GetParam().device);
    call_driver<CUresult()>("cuCtxSynchronize");
    empty_calls(3);
    return SYLVITE_OK;
  });
  EXPECT_TRUE(call.matches_reference());
  EXPECT_LT(allocator_.live_bytes(), kLarge / 4);
}

TEST_P(CudaScratch, AGraphKeepsWhatItUses) {
  auto call = call_with_scratch(kLarge);
  call.through([&](const Invoke& invoke, const DeviceCopies&) {
    const Graph graph(invoke, context_);
    empty_calls(1000);
    require(succeeded(release()));
    EXPECT_GT(allocator_.live_bytes(), kLarge);
    graph.replay();
    return sylvite_context_synchronize(context_.get());
  });
  EXPECT_TRUE(call.matches_reference());
}

TEST_P(CudaScratch, NothingIsFreedDuringACapture) {
  large_call();
  const std::size_t held = allocator_.live_bytes();
  const Graph graph(
      [&](sylvite_context* /*context*/) {
        empty_calls(1000);
        return release().status;
      },
      context_);
  EXPECT_EQ(allocator_.live_bytes(), held);
  ASSERT_TRUE(succeeded(release()));
  EXPECT_EQ(allocator_.live_bytes(), 0U);
}

}  // namespace
}  // namespace sylvite_test
