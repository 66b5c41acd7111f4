// A call captured in a CUDA graph.
#pragma once

#include <cuda.h>

#include <memory>

#include "harness/calls/call.h"

namespace sylvite_test {

// Captures on the context's stream in the strictest mode, where a wait or an allocation is an
// error.
class Graph {
 public:
  Graph(const Invoke& invoke, const Context& context);

  // Returns without waiting.
  void replay() const { replay_on(context_.stream().get()); }
  void replay_on(CUstream stream) const;

 private:
  Context context_;
  std::shared_ptr<CUgraphExec_st> executable_;
};

}  // namespace sylvite_test
