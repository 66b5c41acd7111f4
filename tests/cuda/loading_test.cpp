// When the driver and cuBLAS are loaded, and what happens without them.
#include <fstream>
#include <sstream>

#include "cuda/driver.h"
#include "cuda/fixture.h"
#include "support/environment.h"

namespace sylvite_test {
namespace {

void require_loaded(const std::string& library, bool wanted) {
  std::ostringstream mappings;
  mappings << std::ifstream("/proc/self/maps").rdbuf();
  const bool loaded = mappings.str().find("/" + library + ".so") != std::string::npos;
  if (loaded != wanted) throw Failure(library + (loaded ? " is loaded" : " is not loaded"));
}

void require_a_product_of_size(std::int64_t size, const Context& context) {
  const Tensor ones = Tensor(f32, {size, size}).fill(1);
  require(MatmulTester(context, ones, ones).matches_reference());
}

class CudaLoading : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("LD_PRELOAD") != nullptr) GTEST_SKIP() << "libraries are preloaded";
  }
};

TEST_F(CudaLoading, CpuCallsLoadNeitherTheDriverNorCublas) {
  expect_in_a_new_process([] {
    Random random(0);
    for (const auto& call : queued_calls(Context({"cpu"}), random)) require(succeeded(call->run()));
    require_loaded("libcuda", false);
    require_loaded("libcublas", false);
  });
}

TEST_F(CudaLoading, CublasWaitsForTheFirstLargeProduct) {
  if (const auto reason = why_absent(cuda(0))) GTEST_SKIP() << *reason;
  expect_in_a_new_process([] {
    const Context context(kDevices[0]);
    require_a_product_of_size(4, context);
    require_loaded("libcublas", false);
    require_a_product_of_size(64, context);
    require_loaded("libcublas", true);
  });
}

// On a machine without a driver, this tests that case instead.
TEST(CudaDevice, NoneAtAllIsUnsupportedAndLeavesTheCpuWorking) {
  const ScopedVariable no_card("CUDA_VISIBLE_DEVICES", "");
  const ScopedVariable none_simulated("CUDA_SIM_DEVICES", "0");
  expect_in_a_new_process([] {
    for (int attempt = 0; attempt < 2; ++attempt) {
      require(failed(try_to_create({.device = cuda(0)}), SYLVITE_UNSUPPORTED, {"CUDA"}));
    }
    require_a_product_of_size(64, {});
  });
}

// A primary context is reset when its last user lets go, and takes its loaded kernels with it.
TEST(CudaDevice, ServesANewContextAfterEveryoneHasLetGo) {
  if (const auto reason = why_absent(cuda(0))) GTEST_SKIP() << *reason;
  expect_in_a_new_process([] {
    for (int round = 0; round < 2; ++round) {
      for (const std::int64_t size : {4, 64}) require_a_product_of_size(size, Context(kDevices[0]));
      CUcontext primary = nullptr;
      SYLVITE_CU(cuDevicePrimaryCtxRelease, 0);
      SYLVITE_CU(cuDevicePrimaryCtxRetain, &primary, 0);
    }
  });
}

}  // namespace
}  // namespace sylvite_test
