// When the driver and cuBLAS are loaded, and what happens without them.
#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "cuda/driver.h"
#include "cuda/fixture.h"
#include "harness/environment.h"
#include "product/matmul_tester.h"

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
    for (const auto& call : every_queued_call(Context({"cpu"}), random))
      require(succeeded(call->run()));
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

// The message gives each version's failure, in the order that they were tried.
TEST_F(CudaLoading, CublasIsTheLoadedVersionFirstAndThenTheOther) {
  if (const auto reason = why_absent(cuda(0))) GTEST_SKIP() << *reason;
  const auto folder_of = [](const char* file) {
    return std::filesystem::path(file).parent_path().string();
  };
  const char* const others = std::getenv("LD_LIBRARY_PATH");
  const ScopedVariable path("LD_LIBRARY_PATH", folder_of(CUBLAS_12) + ":" + folder_of(CUBLAS_13) +
                                                   ":" + (others != nullptr ? others : "/absent"));
  for (const bool has_12 : {false, true}) {
    expect_in_a_new_process([&] {
      ASSERT_TRUE(!has_12 || dlopen(CUBLAS_12, RTLD_NOW) != nullptr);
      const Tensor ones = Tensor(f32, {64, 64}).fill(1);
      const Outcome outcome = MatmulTester(Context(kDevices[0]), ones, ones).run();
      require(failed(outcome, SYLVITE_DEVICE_ERROR, {"version 12", "version 13"}));
      ASSERT_EQ(outcome.message.find("version 12") < outcome.message.find("version 13"), has_12);
    });
  }
}

TEST_F(CudaLoading, AnotherCublasServesWhenTheFirstCannotStart) {
  if (const auto reason = why_absent(cuda(0))) GTEST_SKIP() << *reason;
  if (!is_simulated()) GTEST_SKIP() << "the installed cuBLAS may be version 12 too";
  expect_in_a_new_process([] {
    ASSERT_NE(dlopen(CUBLAS_12, RTLD_NOW), nullptr);
    const Context context(kDevices[0]);
    require_a_product_of_size(64, context);
    ASSERT_TRUE(context.last_kernel_has("cublas"));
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
