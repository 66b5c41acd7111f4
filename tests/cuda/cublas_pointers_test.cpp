// cuBLAS cannot see the pointers in an array, and takes them to be as aligned as the rows that they
// start, up to 16 bytes. A card faults if they are not. cuda-sim does not, so its report is read.
#include <algorithm>

#include "cuda/fixture.h"
#include "cuda/report.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

class CublasPointers : public CudaTest {
 protected:
  // Only pointer arrays can walk a batch backwards.
  MatmulTester product(Dtype dtype, const Strides& a, const Strides& b) {
    const Tensor left = random_.small_integers(Tensor::strided(dtype, {3, 2, 57}, a));
    MatmulTester tester =
        matmul(left, random_.small_integers(Tensor::strided(dtype, {3, 57, 50}, b)));
    tester.out_dtype(f32);
    return tester;
  }

  static bool matches_through_pointers(MatmulTester tester) {
    const Report report([&] { EXPECT_TRUE(tester.matches_reference()); });
    return std::ranges::any_of(report.events("cublas"), [](const Event& call) {
      return call.text("function").starts_with("cublasGemmBatched");
    });
  }
};
SYLVITE_ON_BACKENDS(CublasPointers, std::array{kCublas});

TEST_P(CublasPointers, AreUsedForMatricesAsAlignedAsTheirRows) {
  EXPECT_EQ(matches_through_pointers(product(f16, {-114, 1, 2}, {-2850, 50, 1})), is_simulated());
}

// The first of these stopped an H200 with a misaligned address.
TEST_P(CublasPointers, AreNotUsedForMatricesLessAlignedThanTheirRows) {
  EXPECT_FALSE(matches_through_pointers(product(f16, {-114, 1, 2}, {-2851, 50, 1})));
  EXPECT_FALSE(matches_through_pointers(product(bf16, {-115, 1, 2}, {-2850, 50, 1})));
  EXPECT_FALSE(matches_through_pointers(product(f16, {-114, 1, 2}, {-3196, 56, 1})));
  EXPECT_FALSE(matches_through_pointers(product(f32, {-114, 1, 2}, {-2851, 50, 1})));

  MatmulTester tester = product(f16, {-114, 1, 2}, {-2850, 50, 1});
  const Tensor shifted = Tensor(f32, {3, 2, 52}).slice(2, 1, 51);
  for (const Tensor& out : {Tensor::strided(f32, {3, 2, 50}, {101, 50, 1}), shifted}) {
    tester.into(out);
    EXPECT_FALSE(matches_through_pointers(tester));
  }
}

}  // namespace
}  // namespace sylvite_test
