// Every call can be captured in a graph, and replayed on whatever its tensors hold by then.
#include "cuda/graph.h"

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

}  // namespace
}  // namespace sylvite_test
