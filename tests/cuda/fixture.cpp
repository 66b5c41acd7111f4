#include "cuda/fixture.h"

namespace sylvite_test {

void CudaTest::expect_of_every_call(const Procedure& procedure) {
  for (const auto& call : every_queued_call(context_, random_)) {
    EXPECT_TRUE(call->through(procedure).matches_reference());
  }
}

void CudaTest::warm_up(const Invoke& invoke, const DeviceCopies& tensors) const {
  tensors.upload_zeros();
  require(succeeded(invoke_and_wait(invoke, context_)));
}

}  // namespace sylvite_test
