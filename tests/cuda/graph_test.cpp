// Every call can be captured in a graph, and replayed on whatever its tensors hold by then.
#include "cuda/graph.h"

#include "cuda/driver.h"
#include "cuda/fixture.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

class CudaGraph : public CudaTest {
 protected:
  Outcome replay_on_the_real_inputs(const Graph& graph, const DeviceCopies& tensors) {
    tensors.upload();
    graph.replay();
    return synchronize();
  }
};
SYLVITE_ON_BACKENDS(CudaGraph, kDevices);

TEST_P(CudaGraph, ReplaysOnChangedInputs) {
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies& tensors) {
    warm_up(invoke, tensors);
    const Graph graph(invoke, context_);
    graph.replay();
    require(succeeded(synchronize()));
    return replay_on_the_real_inputs(graph, tensors);
  });
}

TEST_P(CudaGraph, CapturesACallThatHasNotWarmedUp) {
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies& tensors) {
    tensors.upload_zeros();
    return replay_on_the_real_inputs(Graph(invoke, context_), tensors);
  });
}

TEST_P(CudaGraph, KeepsItsScratchWhenALaterCallNeedsMore) {
  auto larger = logcumsumexp(Tensor(f64, {3000, 24}).fill(1), 0);
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies& tensors) {
    context_ = Context(GetParam());
    warm_up(invoke, tensors);
    const Graph graph(invoke, context_);
    require(succeeded(larger.on(context_).run()));
    return replay_on_the_real_inputs(graph, tensors);
  });
}

// Blocks that two graphs shared would not be allocated twice.
TEST_P(CudaGraph, EightGraphsOfOneStreamHaveScratchOfTheirOwn) {
  static int allocations = 0;
  const auto allocate = [](void* /*state*/, std::size_t bytes, std::size_t /*alignment*/) {
    ++allocations;
    CUdeviceptr memory = 0;
    SYLVITE_CU(cuMemAlloc, &memory, bytes);
    return reinterpret_cast<void*>(memory);
  };
  const auto free = [](void* /*state*/, void* memory) {
    SYLVITE_CU(cuMemFree, reinterpret_cast<CUdeviceptr>(memory));
  };
  context_ = Context(GetParam(), {.allocate = allocate, .deallocate = free});
  const Tensor x = random_.reals({f32, {3000}});
  LogcumsumexpTester tester(context_, x, 0, x);
  tester.through([&](const Invoke& invoke, const DeviceCopies& tensors) {
    allocations = 0;
    warm_up(invoke, tensors);
    const int for_one = allocations;
    EXPECT_GT(for_one, 0);
    std::vector<Graph> graphs;
    for (int captured = 1; captured <= 20; ++captured) {
      graphs.emplace_back(invoke, context_);
      EXPECT_EQ(allocations, std::min(captured, 8) * for_one);
    }
    return replay_on_the_real_inputs(graphs[1], tensors);
  });
  EXPECT_TRUE(tester.matches_reference());
}

// The first graph's stream is left busy, and the second's is waited for.
TEST_P(CudaGraph, TwoReplayAtOnce) {
  const Tensor x = random_.reals({f32, {50000}}), y = random_.reals({f32, {50000}});
  const Context other(GetParam());
  auto first = logcumsumexp(x, 0), second = logcumsumexp(y, 0);
  first.through([&](const Invoke& one, const DeviceCopies& ones) {
    second.through([&](const Invoke& two, const DeviceCopies& twos) {
      const Graph earlier(one, context_), later(two, context_);
      ones.upload();
      twos.upload();
      earlier.replay();
      later.replay_on(other.stream().get());
      wait_for(device(), other.stream());
      return SYLVITE_OK;
    });
    EXPECT_TRUE(second.matches_reference());
    return synchronize();
  });
  EXPECT_TRUE(first.matches_reference());
}

}  // namespace
}  // namespace sylvite_test
