// The fixture for tests that build a pipeline and run it at once, on the CPU and on CUDA.
#pragma once

#include <Halide.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <string>

namespace sylvite::generators {

// The parameter is "cpu" or "cuda".
class JitTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!on_cuda()) return;
    // Halide would look for the driver by a name that only a toolkit installs.
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (driver == nullptr || reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) != 0) {
      GTEST_SKIP() << "there is no CUDA device";
    }
  }

  static bool on_cuda() { return GetParam() == "cuda"; }

  // As the library's kernels are compiled, but for this processor.
  static Halide::Target target() {
    using Halide::Target;
    Target target = Halide::get_host_target().with_feature(Target::LargeBuffers);
    if (on_cuda()) target.set_features({Target::CUDA, Target::CUDACapability80});
    return target;
  }
};

}  // namespace sylvite::generators

#define SYLVITE_ON_CPU_AND_CUDA(Suite)                                \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& each) { return each.param; })
