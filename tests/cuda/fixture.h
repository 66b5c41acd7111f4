// The fixture of the tests that only CUDA has. They run on two devices, because code that forgets
// to choose one still works on the first.
#pragma once

#include <array>

#include "harness/calls/sample_calls.h"
#include "harness/failure.h"
#include "harness/fixture.h"

namespace sylvite_test {

inline constexpr std::array kDevices = {Backend{.name = "cuda0", .device = cuda(0)},
                                        Backend{.name = "cuda1", .device = cuda(1)}};

class CudaTest : public BackendTest {
 protected:
  [[nodiscard]] static sylvite_device device() { return GetParam().device; }

  // The procedure must leave each call's result in its outputs.
  void expect_of_every_call(const Procedure& procedure);

  // Makes the call once on zeros, which it leaves in the tensors.
  void warm_up(const Invoke& invoke, const DeviceCopies& tensors) const;

  [[nodiscard]] Outcome synchronize() const { return sylvite_context_synchronize(context_.get()); }
};

}  // namespace sylvite_test
