#include "cuda/graph.h"

#include <gtest/gtest.h>

#include "cuda/driver.h"

namespace sylvite_test {

Graph::Graph(const Invoke& invoke, const Context& context) : context_(context) {
  const OnDevice scope(context.device());
  CUgraph graph = nullptr;
  SYLVITE_CU(cuStreamBeginCapture, context.stream().get(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_TRUE(succeeded(invoke(context.get())));
  SYLVITE_CU(cuStreamEndCapture, context.stream().get(), &graph);

  CUgraphExec executable = nullptr;
  SYLVITE_CU(cuGraphInstantiateWithFlags, &executable, graph, 0);
  executable_.reset(executable, [](CUgraphExec finished) {
    EXPECT_NO_THROW(SYLVITE_CU(cuGraphExecDestroy, finished));
  });
  SYLVITE_CU(cuGraphDestroy, graph);
}

void Graph::replay_on(CUstream stream) const {
  const OnDevice scope(context_.device());
  SYLVITE_CU(cuGraphLaunch, executable_.get(), stream);
}

}  // namespace sylvite_test
