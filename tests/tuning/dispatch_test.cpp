// This program's archive is built with the tuning results in release_0_1/samples/.
#include "bag/embedding_bag_tester.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

class Tuned : public BackendTest {
 protected:
  testing::AssertionResult uses_tuned(OperatorTester& tester, bool wanted = true) {
    testing::AssertionResult right = tester.matches_reference();
    if (!right || context_.last_kernel_has("_tuned_") == wanted) return right;
    return testing::AssertionFailure() << context_.last_kernel() << " ran " << tester.describe();
  }
  testing::AssertionResult uses_tuned(OperatorTester&& tester, bool wanted = true) {
    return uses_tuned(tester, wanted);
  }

  MatmulTester product(Dtype dtype, const Shape& a, const Shape& b,
                       Layout b_layout = Layout::row_major) {
    const Tensor left = random_.small_integers({dtype, a});
    return matmul(left, random_.small_integers({dtype, b, b_layout}));
  }

  EmbeddingBagTester bags(const Shape& table, const Shape& indices) {
    const Tensor weight = random_.small_integers({f32, table});
    return embedding_bag(weight, random_.integers({i64, indices}, 0, table[0] - 1), std::nullopt);
  }

  LogcumsumexpTester scan(const Shape& shape, std::int64_t dim) {
    return logcumsumexp(random_.small_integers({f32, shape}), dim);
  }
};
SYLVITE_ON_BACKENDS(Tuned, (std::array{kBaseline, kCuda}));

TEST_P(Tuned, ProductMustMatchInShapeAndType) {
  EXPECT_TRUE(uses_tuned(product(f32, {3, 50, 200}, {1, 200, 72})));
  EXPECT_TRUE(uses_tuned(product(f32, {3, 51, 200}, {1, 200, 72}), false));
  EXPECT_TRUE(uses_tuned(product(f64, {3, 50, 200}, {1, 200, 72}), false));
  EXPECT_TRUE(uses_tuned(product(f32, {3, 50, 200}, {1, 72, 200}).transpose_b(), false));
}

TEST_P(Tuned, BagsMustMatchInTableAndMode) {
  EXPECT_TRUE(uses_tuned(bags({100, 40}, {20, 9}).mode(SYLVITE_BAG_MEAN)));
  EXPECT_TRUE(uses_tuned(bags({100, 40}, {3, 31}).mode(SYLVITE_BAG_MEAN).padding_idx(7)));
  EXPECT_TRUE(uses_tuned(bags({100, 40}, {20, 9}).mode(SYLVITE_BAG_MAX), false));
  EXPECT_TRUE(uses_tuned(bags({100, 44}, {20, 9}).mode(SYLVITE_BAG_MEAN), false));
}

TEST_P(Tuned, ScanMustMatchInShapeAndDirection) {
  EXPECT_TRUE(uses_tuned(scan({100, 48}, 0)));
  EXPECT_TRUE(uses_tuned(scan({100, 48}, -2).exclusive().in_place()));
  EXPECT_TRUE(uses_tuned(scan({100, 48}, 1), false));
  EXPECT_TRUE(uses_tuned(scan({100, 48}, 0).reverse(), false));
}

TEST_P(Tuned, AMatchingCallIsRightInEveryLayout) {
  for (const Layout layout : kLayouts) {
    EXPECT_TRUE(product(f32, {3, 50, 200}, {1, 200, 72}, layout).matches_reference());
    EXPECT_TRUE(product(f32, {64, 48}, {48, 96}, layout).matches_reference());
    EXPECT_TRUE(product(f32, {64, 48}, {48, 96}).out_layout(layout).matches_reference());
    EXPECT_TRUE(
        bags({100, 40}, {5, 9}).mode(SYLVITE_BAG_MEAN).out_layout(layout).matches_reference());
    EXPECT_TRUE(scan({100, 48}, 0).out_layout(layout).matches_reference());
  }
}

class TunedOnCpu : public Tuned {};
SYLVITE_ON_BACKENDS(TunedOnCpu, std::array{kBaseline});

TEST_P(TunedOnCpu, ATransposedViewMatchesTransposeB) {
  EXPECT_TRUE(uses_tuned(product(f16, {9, 40}, {30, 40}).transpose_b()));
  EXPECT_TRUE(uses_tuned(product(f16, {9, 40}, {40, 30}, Layout::transposed)));
}

TEST_P(TunedOnCpu, TheDefaultTakesWhatAnAutoscheduledKernelRefuses) {
  EXPECT_TRUE(uses_tuned(product(f32, {64, 48}, {48, 96})));
  EXPECT_TRUE(uses_tuned(product(f32, {64, 48}, {48, 96}, Layout::reversed), false));
}

class TunedForAnother : public Tuned {};
SYLVITE_ON_BACKENDS(TunedForAnother, std::array{kAvx2});

TEST_P(TunedForAnother, InstructionSetMustMatch) {
  EXPECT_TRUE(uses_tuned(product(f32, {3, 50, 200}, {1, 200, 72}), false));
}

}  // namespace
}  // namespace sylvite_test
