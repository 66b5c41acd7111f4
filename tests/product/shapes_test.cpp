// matmul's shape function on symbols and unknown sizes, and the limits on its sizes.
#include "harness/fixture.h"
#include "harness/limits.h"
#include "harness/tensors/shape_only.h"

namespace sylvite_test {
namespace {

Outcome infer_product(const Shape& a, const Shape& b, sylvite_shape* out,
                      const sylvite_matmul_options* options = nullptr) {
  return sylvite_matmul_shape(ShapeOnly(f32, a), ShapeOnly(f32, b), out, options);
}

Shape product_shape(const Shape& a, const Shape& b,
                    const sylvite_matmul_options* options = nullptr) {
  sylvite_shape out = {};
  EXPECT_TRUE(succeeded(infer_product(a, b, &out, options)));
  return sizes_of(out);
}

TEST(SymbolicShape, PassesThroughAProduct) {
  const sylvite_matmul_options transposed = {sizeof transposed, 1, 1};
  EXPECT_EQ(product_shape({kS, kP, kQ}, {kQ, kR}), (Shape{kS, kP, kR}));
  EXPECT_EQ(product_shape({kQ, kP}, {kR, kQ}, &transposed), (Shape{kP, kR}));
  EXPECT_EQ(product_shape({kQ}, {kS, kQ, kUnknown}), (Shape{kS, kUnknown}));
  EXPECT_EQ(product_shape({kQ}, {kQ}), Shape());
}

TEST(SymbolicShape, BroadcastsToWhatCanBeNamed) {
  struct Rule {
    std::int64_t one, other, result;
  };
  for (const auto& [one, other, result] : {
           Rule{kP, kP, kP},
           {kP, 1, kP},
           {kP, 5, 5},
           {kP, 0, 0},
           {kP, kQ, kUnknown},
           {kP, kUnknown, kUnknown},
           {kUnknown, 1, kUnknown},
           {kUnknown, 5, 5},
           {kUnknown, kUnknown, kUnknown},
       }) {
    EXPECT_EQ(product_shape({one, 2, 3}, {other, 3, 4}), (Shape{result, 2, 4}));
    EXPECT_EQ(product_shape({other, 2, 3}, {one, 3, 4}), (Shape{result, 2, 4}));
  }
}

TEST(SymbolicShape, DepthsThatMayBeEqualAreAccepted) {
  for (const std::int64_t depth : {std::int64_t{7}, kQ, kUnknown}) {
    EXPECT_EQ(product_shape({2, kP}, {depth, 4}), (Shape{2, 4}));
  }
}

TEST(SymbolicShape, NumbersBesideSymbolsAreStillChecked) {
  sylvite_shape out;
  EXPECT_TRUE(failed(infer_product({kP, 3}, {5, kQ}, &out), SYLVITE_INVALID_ARGUMENT, {"3", "5"}));
  EXPECT_TRUE(
      failed(infer_product({6, kP, kQ}, {7, kQ, kR}, &out), SYLVITE_INVALID_ARGUMENT, {"6", "7"}));
  EXPECT_TRUE(failed(infer_product({std::int64_t{1} << 31, kP}, {kP}, &out), SYLVITE_UNSUPPORTED,
                     {"a", "2147483648"}));
}

TEST(ShapeFunction, RefusesNullForTheShapeOfAProduct) {
  EXPECT_TRUE(failed(infer_product({2}, {2}, nullptr), SYLVITE_INVALID_ARGUMENT, {"out", "null"}));
}

TEST(Limit, OfAProductLargerThanItsOperands) {
  expect_under_caps([] {
    sylvite_shape shape;
    const Claimed column(f32, {kMostSize, 1}), row(f32, {1, kMostSize});
    expect_past_limit(
        {sylvite_matmul(nullptr, column, row, Claimed(f32, {kMostSize, kMostSize}), nullptr),
         sylvite_matmul_shape(column, row, &shape, nullptr)},
        {"2^56"});
  });
}

using CudaProductLimit = BackendTest;
SYLVITE_ON_BACKENDS(CudaProductLimit, std::array{kCuda});

TEST_P(CudaProductLimit, IsRefusedBeforeAnyScratchIsTaken) {
  expect_past_cuda_limit([](auto c, auto t) { return sylvite_matmul(c, t, t, t + 1, nullptr); },
                         {Claimed(f32, {kMostSize}), Claimed(f32, {})});
}

}  // namespace
}  // namespace sylvite_test
