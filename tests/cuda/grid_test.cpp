// A grid's second and third dimensions stop at 65535 blocks. No size of a tensor may notice.
#include "bag/bags.h"
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tester.h"
#include "harness/calls/descriptor.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"
#include "rows/embedding_renorm_tester.h"
#include "rows/quantised_table_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

using CudaGrid = BackendTest;
SYLVITE_ON_BACKENDS(CudaGrid, std::array{kCuda});

constexpr std::int64_t kMany = 65537;

TEST_P(CudaGrid, EachSizeOfEveryOperator) {
  for (const auto size : {&Example::batch, &Example::width, &Example::depth}) {
    Example example = {.random = random_, .batch = 1, .width = 2, .depth = 1, .bag_length = 1};
    example.*size = kMany;
    for (const Descriptor& op : every_operator()) {
      EXPECT_TRUE(op.examples(example).at(0)->on(context_).matches_reference());
    }
  }
}

TEST_P(CudaGrid, ManyBagsOrColumns) {
  const Bags bags(std::vector<std::int64_t>(kMany, 1));
  const Tensor indices = random_.integers({i32, {bags.entries}}, 0, 9);
  auto many = embedding_bag(random_.reals({f32, {10, 4}}), indices, bags.offsets());
  EXPECT_TRUE(many.mode(SYLVITE_BAG_MAX).with_optional_outputs().matches_reference());

  const Tensor wide = random_.reals({f32, {2, kMany}});
  EXPECT_TRUE(
      embedding_bag(wide, Tensor(i32, {1, 2}).assign({1, 0}), std::nullopt).matches_reference());
}

TEST_P(CudaGrid, ManyRowsOrColumnsOfATable) {
  for (const Shape& shape : {Shape{kMany, 1}, {1, kMany}}) {
    const Tensor weight = random_.small_integers({f32, shape});
    const Tensor last_row = Tensor(i32, {1, 1}).fill(shape[0] - 1);
    const Tensor grad_out = random_.small_integers({f32, {1, shape[1]}});
    EXPECT_TRUE(BagBackwardTester(context_, grad_out, {weight, last_row}).matches_reference());
    PackTableTester pack(context_, weight, k8Bit);
    ASSERT_TRUE(pack.matches_reference());
    EXPECT_TRUE(UnpackTableTester(context_, pack.result(), k8Bit).matches_reference());
    EXPECT_TRUE(RenormTester(context_, random_.reals(weight), last_row, 1e-3).matches_reference());
  }
}

TEST_P(CudaGrid, ManySequencesOnEitherSideOfTheScan) {
  EXPECT_TRUE(logcumsumexp(random_.reals({f32, {kMany, 2}}), 1).matches_reference());
  EXPECT_TRUE(logcumsumexp(random_.reals({f32, {2, kMany}}), 0).matches_reference());
  EXPECT_TRUE(logcumsumexp(random_.reals({f32, {kMany, 2, 2}}), 1).matches_reference());
}

// matmul_test.cpp has the plain batch.
TEST_P(CudaGrid, ManyRowsColumnsOrOuterBatches) {
  for (const auto& [a, b] : std::vector<std::pair<Shape, Shape>>{
           {{kMany, 2}, {2, 2}}, {{2, 2}, {2, kMany}}, {{kMany, 1, 2, 1}, {2, 1, 2}}}) {
    const Tensor left = random_.small_integers({f32, a});
    EXPECT_TRUE(matmul(left, random_.small_integers({f32, b})).matches_reference());
  }
}

}  // namespace
}  // namespace sylvite_test
