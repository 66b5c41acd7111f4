// Calls are queued on the caller's stream, and leave the caller's CUDA state alone.
#include <chrono>
#include <future>

#include "cuda/driver.h"
#include "cuda/fixture.h"
#include "harness/host_allocator.h"

namespace sylvite_test {
namespace {

// Holds up a stream for a scope. It gives way in the end, so that a hidden wait fails the test
// rather than hanging it.
class Gate {
 public:
  Gate(sylvite_device device, const Stream& stream) {
    const OnDevice scope(device);
    SYLVITE_CU(cuLaunchHostFunc, stream.get(), hold, new Opened(open_.get_future()));
  }
  ~Gate() { open_.set_value(); }

 private:
  using Opened = std::future<void>;

  static void hold(void* state) {
    const std::unique_ptr<Opened> opened(static_cast<Opened*>(state));
    EXPECT_EQ(opened->wait_for(std::chrono::seconds(5)), std::future_status::ready)
        << "the call waited for its stream";
  }

  std::promise<void> open_;
};

CUcontext current_context() {
  CUcontext current = nullptr;
  SYLVITE_CU(cuCtxGetCurrent, &current);
  return current;
}

class CudaStream : public CudaTest {
 protected:
  void use(const Stream& stream) {
    require(succeeded(sylvite_context_set_stream(context_.get(), stream.get())));
  }

  // The inputs arrive after the call has returned, so only work that waits its turn sees them.
  Outcome run_behind_a_gate(const Stream& stream, const Invoke& invoke,
                            const DeviceCopies& tensors) {
    warm_up(invoke, tensors);
    {
      const Gate gate(device(), stream);
      require(succeeded(invoke(context_.get())));
      tensors.upload();
    }
    wait_for(device(), stream);
    return SYLVITE_OK;
  }

  void expect_the_current_context_to_stay() {
    CUcontext before = current_context();
    expect_of_every_call([&](const Invoke& invoke, const DeviceCopies&) {
      Outcome outcome = invoke_and_wait(invoke, Context(GetParam()));
      EXPECT_EQ(current_context(), before);
      return outcome;
    });
  }
};
SYLVITE_ON_BACKENDS(CudaStream, kDevices);

TEST_P(CudaStream, CallReturnsAtOnceAndWaitsItsTurn) {
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies& tensors) {
    return run_behind_a_gate(context_.stream(), invoke, tensors);
  });
}

TEST_P(CudaStream, MayChangeBetweenCallsAndBeDestroyed) {
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies& tensors) {
    warm_up(invoke, tensors);
    const Stream other = new_stream(device());
    use(other);
    Outcome outcome = run_behind_a_gate(other, invoke, tensors);
    use(context_.stream());
    return outcome;
  });
}

TEST_P(CudaStream, NullIsTheDefaultStream) {
  use(nullptr);
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies&) {
    const sylvite_status status = invoke(context_.get());
    wait_for(device(), nullptr);
    return status;
  });
}

TEST_P(CudaStream, ContextMayBeDestroyedWithWorkQueued) {
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies&) {
    std::optional<Context> brief(GetParam());
    const Stream stream = brief->stream();
    const sylvite_status status = invoke(brief->get());
    brief.reset();
    wait_for(device(), stream);
    return status;
  });
}

// Shared scratch would be a race between the streams.
TEST_P(CudaStream, EachHasItsOwnScratchAndAllocatesNoneAfterWarmUp) {
  const Stream other = new_stream(device());
  HostAllocator allocator(device());
  context_ = Context(GetParam(), allocator.options());
  const auto allocations_on = [&](const Stream& stream) {
    const std::int64_t before = allocator.allocations();
    use(stream);
    expect_of_every_call({});
    return allocator.allocations() - before;
  };
  EXPECT_GT(allocations_on(context_.stream()), 0);
  EXPECT_GT(allocations_on(other), 0);
  EXPECT_EQ(allocations_on(context_.stream()), 0);
  EXPECT_EQ(allocations_on(other), 0);
  context_ = {};
}

TEST_P(CudaStream, NoContextIsLeftCurrent) {
  ASSERT_EQ(current_context(), nullptr);
  expect_the_current_context_to_stay();
}

// The tensors are in the primary context, so the calls can only succeed there.
TEST_P(CudaStream, CallersOwnContextStaysCurrentAndIsNotUsed) {
  CUcontext own = nullptr;
  call_driver<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2", &own, 0, 0);
  expect_the_current_context_to_stay();
  SYLVITE_CU(cuCtxDestroy, own);
}

TEST_P(CudaStream, ThreadsWithAContextEachOnAnyDeviceGetTheSameBits) {
  const auto all_bits = [](const Backend& backend) {
    Random random(0);
    std::vector<Bytes> bits;
    for (const auto& call : every_queued_call(Context(backend), random)) {
      EXPECT_TRUE(call->matches_reference());
      bits.push_back(call->output_bits());
    }
    return bits;
  };
  std::vector<std::future<std::vector<Bytes>>> threads;
  for (const Backend& backend : {GetParam(), kDevices[0], GetParam(), kDevices[0]}) {
    threads.push_back(std::async(std::launch::async, all_bits, backend));
  }
  EXPECT_TRUE(threads[0].get() == threads[2].get());
  EXPECT_TRUE(threads[1].get() == threads[3].get());
}

}  // namespace
}  // namespace sylvite_test
