// Which products go to a BLAS. matmul_test.cpp checks what they come to.
#include "harness/fixture.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

class Blas : public BackendTest {
 protected:
  void choose(std::int64_t matmul) {
    Backend backend = GetParam();
    backend.matmul = matmul;
    context_ = Context(backend);
  }

  bool takes(const Shape& a, const Shape& b, Dtype dtype = f32, Layout layout = Layout::row_major) {
    const Tensor left = random_.small_integers({dtype, a, layout});
    EXPECT_TRUE(matmul(left, random_.small_integers({dtype, b, layout})).matches_reference());
    return context_.last_kernel_has(GetParam().name);
  }
};
SYLVITE_ON_BACKENDS(Blas, kBlasBackends);

TEST_P(Blas, TakesProductsOverTheThreshold) {
  choose(SYLVITE_MATMUL_AUTO);
  EXPECT_FALSE(takes({32, 32}, {32, 32}));
  EXPECT_TRUE(takes({33, 32}, {32, 32}));
  EXPECT_TRUE(takes({32, 33}, {33, 32}));
  EXPECT_TRUE(takes({32, 32}, {32, 33}));
}

TEST_P(Blas, ThresholdIsForOneMatrixAfterFolding) {
  choose(SYLVITE_MATMUL_AUTO);
  EXPECT_FALSE(takes({4, 32, 32}, {4, 32, 32}));
  EXPECT_TRUE(takes({4, 32, 32}, {1, 32, 32}));
}

TEST_P(Blas, TakesSmallButDeepProducts) {
  choose(SYLVITE_MATMUL_AUTO);
  EXPECT_FALSE(takes({4, 256}, {256, 4}));
  EXPECT_TRUE(takes({4, 257}, {257, 4}));
}

TEST_P(Blas, CanBeForcedEitherWay) {
  EXPECT_TRUE(takes({2, 3}, {3, 4}));
  choose(SYLVITE_MATMUL_KERNELS);
  EXPECT_FALSE(takes({64, 64}, {64, 64}));
}

TEST_P(Blas, TakesEveryKindOfBroadcast) {
  EXPECT_TRUE(takes({3, 5, 7}, {3, 7, 9}));
  EXPECT_TRUE(takes({5, 7}, {3, 7, 9}));
  EXPECT_TRUE(takes({2, 3, 5, 7}, {3, 7, 9}));
  EXPECT_TRUE(takes({2, 1, 5, 7}, {1, 3, 7, 9}));
}

// Too many for a single array of pointers.
TEST_P(Blas, TakesTensOfThousandsOfMatricesThatDoNotChain) {
  for (const auto& [outer, inner] : {std::pair{150, 131}, {2, 20001}}) {
    const Tensor a = random_.small_integers({f32, {outer, inner + 1, 2, 2}}).slice(1, 0, inner);
    EXPECT_TRUE(matmul(a, random_.small_integers({f32, a.shape()})).matches_reference());
    EXPECT_TRUE(context_.last_kernel_has(GetParam().name));
  }
}

TEST_P(Blas, TakesTheTypesThatItHas) {
  for (const Dtype dtype : {f32, f64}) EXPECT_TRUE(takes({5, 7}, {7, 9}, dtype));
  for (const Dtype dtype : kHalfTypes) {
    EXPECT_EQ(takes({5, 7}, {7, 9}, dtype), is_cuda(GetParam().device));
  }
}

TEST_P(Blas, TakesInt8OnlyOnCudaAndWithAlignedRows) {
  for (const std::int64_t k : {32, 33}) {
    const Tensor a = random_.small_integers({i8, {16, k}});
    EXPECT_TRUE(matmul(a, random_.small_integers({i8, {32, k}})).transpose_b().matches_reference());
    EXPECT_EQ(context_.last_kernel_has(GetParam().name), is_cuda(GetParam().device) && k == 32);
  }
}

TEST_P(Blas, TakesTheLayoutsThatItCanAddress) {
  for (const Layout layout : {Layout::transposed, Layout::padded_rows}) {
    EXPECT_TRUE(takes({2, 5, 7}, {2, 7, 9}, f32, layout));
  }
  for (const Layout layout : {Layout::every_other, Layout::reversed}) {
    EXPECT_FALSE(takes({2, 5, 7}, {2, 7, 9}, f32, layout));
  }
}

}  // namespace
}  // namespace sylvite_test
