// What is particular to cuBLAS. blas_test.cpp covers which products it takes.
#include "cuda/fixture.h"
#include "harness/environment.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

class Cublas : public CudaTest {
 protected:
  MatmulTester product(const Shape& a, const Shape& b, Dtype dtype = f32) {
    const Tensor left = random_.small_integers({dtype, a});
    return matmul(left, random_.small_integers({dtype, b}));
  }
};
SYLVITE_ON_BACKENDS(Cublas, kDevices);

TEST_P(Cublas, RoundsToTf32OnlyOnRequest) {
  constexpr std::int64_t kSize = 128;
  constexpr double kBeyondTf32 = 0x1p-13;
  Tensor identity = Tensor(f32, {kSize, kSize}).fill(0);
  identity.as_strided({kSize}, {kSize + 1}).fill(1);
  const Tensor full = Tensor(f32, {kSize, kSize}).fill(1 + kBeyondTf32);
  auto tester = matmul(full, identity);
  EXPECT_TRUE(tester.gives(full.values()));

  // A card is free to keep all the bits, but the simulator always rounds.
  ASSERT_TRUE(succeeded(tester.allow_tf32().run()));
  const Values allowed = tester.result().values();
  EXPECT_TRUE(allowed == Values(full.size(), 1) || (!is_simulated() && allowed == full.values()));

  EXPECT_TRUE(tester.allow_tf32(false).gives(full.values()));
}

TEST_P(Cublas, RefusedBatchStrideOfZeroFallsBack) {
  if (!is_simulated()) GTEST_SKIP() << "only cuda-sim refuses on demand";
  const ScopedVariable refusing("CUDA_SIM_REJECT_STRIDE0", "1");
  const ScopedVariable quiet("CUDA_SIM_QUIET", "1");
  EXPECT_TRUE(product({40, 40}, {3, 40, 40}).matches_reference());
  EXPECT_TRUE(product({2, 1, 40, 40}, {3, 40, 40}).matches_reference());
  EXPECT_TRUE(product({3, 40, 40}, {40, 40}).transpose_a().matches_reference());
}

TEST_P(Cublas, RefusedInt8FallsBack) {
  if (!is_simulated()) GTEST_SKIP() << "only cuda-sim refuses on demand";
  const ScopedVariable refusing("CUDA_SIM_STRICT_INT8", "1");
  const ScopedVariable quiet("CUDA_SIM_QUIET", "1");
  EXPECT_TRUE(product({40, 40}, {40, 40}, i8).transpose_b().matches_reference());
  EXPECT_TRUE(context_.last_kernel_has("cublas"));
  for (MatmulTester tester :
       {product({40, 40}, {40, 40}, i8), product({40, 40}, {42, 40}, i8).transpose_b(),
        product({3, 40, 40}, {3, 40, 40}, i8).transpose_a(),
        product({5, 1, 40, 40}, {6, 40, 40}, i8)}) {
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_FALSE(context_.last_kernel_has("cublas")) << tester.describe();
  }
}

TEST_P(Cublas, MissingLibraryFailsOnlyTheProductsThatNeedIt) {
  Backend without = GetParam();
  without.blas_library = "libabsent.so";
  context_ = Context(without);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(
        product({64, 64}, {64, 64}).refuses_when_run(SYLVITE_UNSUPPORTED, {"libabsent.so"}));
    EXPECT_TRUE(product({4, 4}, {4, 4}).matches_reference());
  }
}

}  // namespace
}  // namespace sylvite_test
