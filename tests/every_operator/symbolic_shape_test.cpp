// Shape functions on symbols and unknown sizes. The operators' testers cover plain numbers.
#include <gtest/gtest.h>

#include "support/outcome.h"
#include "support/quantised_table.h"
#include "support/shape_only.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kUnknown = SYLVITE_UNKNOWN_SIZE;
constexpr std::int64_t kP = -2;
constexpr std::int64_t kQ = -3;
constexpr std::int64_t kR = -4;
constexpr std::int64_t kS = INT64_MIN;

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

sylvite_embedding_bag_shapes bag_shapes(const Shape& weight, const Shape& indices,
                                        const sylvite_tensor* offsets,
                                        sylvite_embedding_bag_options options = {}) {
  options.struct_size = sizeof options;
  sylvite_embedding_bag_shapes shapes = {sizeof shapes};
  EXPECT_TRUE(succeeded(sylvite_embedding_bag_shape(ShapeOnly(f32, weight), ShapeOnly(i64, indices),
                                                    offsets, &shapes, &options)));
  return shapes;
}

sylvite_embedding_bag_gradient_shapes gradient_shapes(const Shape& grad_out, const Shape& weight,
                                                      const Shape& indices) {
  const ShapeOnly offsets(i64, {grad_out[0]});
  sylvite_embedding_bag_gradient_shapes shapes = {sizeof shapes};
  EXPECT_TRUE(succeeded(sylvite_embedding_bag_backward_shape(
      ShapeOnly(f32, grad_out), ShapeOnly(f32, weight), ShapeOnly(i64, indices),
      indices.size() == 1 ? static_cast<const sylvite_tensor*>(offsets) : nullptr, &shapes,
      nullptr)));
  return shapes;
}

// Each lookup is given as its bags and its width.
Outcome infer_tables(const std::vector<Shape>& results, sylvite_shape* out) {
  std::list<ShapeOnly> tensors;
  std::vector<sylvite_bag_lookup> lookups;
  for (const Shape& result : results) {
    lookups.push_back({tensors.emplace_back(f32, Shape{kS, result[1]}),
                       tensors.emplace_back(i64, Shape{result[0], kUnknown})});
  }
  return sylvite_embedding_bag_tables_shape(lookups.data(), std::ssize(lookups), out, nullptr);
}

Shape tables_shape(const std::vector<Shape>& results) {
  sylvite_shape out = {};
  EXPECT_TRUE(succeeded(infer_tables(results, &out)));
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

TEST(SymbolicShape, PassesThroughAScan) {
  const Shape shape = {kP, 3, kUnknown, kS};
  sylvite_shape out = {};
  ASSERT_TRUE(succeeded(sylvite_logcumsumexp_shape(ShapeOnly(bf16, shape), -2, &out, nullptr)));
  EXPECT_EQ(sizes_of(out), shape);
  EXPECT_TRUE(same(out.dtype, bf16));
}

TEST(SymbolicShape, PassesThroughBags) {
  const auto shapes = bag_shapes({kP, kQ}, {kR}, ShapeOnly(i32, {kS}), {.mode = SYLVITE_BAG_MAX});
  EXPECT_EQ(sizes_of(shapes.out), (Shape{kS, kQ}));
  EXPECT_EQ(sizes_of(shapes.offset2bag), (Shape{kR}));
  EXPECT_EQ(sizes_of(shapes.bag_size), (Shape{kS}));
  EXPECT_EQ(sizes_of(shapes.max_indices), (Shape{kS, kQ}));
}

TEST(SymbolicShape, PassesThroughTwoDimensionalIndices) {
  const auto shapes = bag_shapes({kP, kQ}, {kR, kS}, nullptr, {.include_last_offset = 1});
  EXPECT_EQ(sizes_of(shapes.out), (Shape{kR, kQ}));
  EXPECT_EQ(sizes_of(shapes.offset2bag), (Shape{kR, kS}));
}

TEST(SymbolicShape, OneBagFewerThanASymbolIsUnknown) {
  for (const std::int64_t offsets : {kP, kUnknown}) {
    const auto shapes =
        bag_shapes({9, 4}, {20}, ShapeOnly(i64, {offsets}), {.include_last_offset = 1});
    EXPECT_EQ(sizes_of(shapes.out), (Shape{kUnknown, 4}));
  }
}

TEST(SymbolicShape, BagOptionsThatMayFitAreAccepted) {
  const ShapeOnly weights(f32, {20});
  const auto shapes =
      bag_shapes({kP, 4}, {kQ}, ShapeOnly(i64, {3}),
                 {.has_padding_idx = 1, .padding_idx = 1000, .per_sample_weights = weights});
  EXPECT_EQ(sizes_of(shapes.out), (Shape{3, 4}));
}

TEST(SymbolicShape, PassesThroughTheGradientsOfBags) {
  const auto shapes = gradient_shapes({kS, kQ}, {kP, kQ}, {kR});
  EXPECT_EQ(sizes_of(shapes.weight), (Shape{kP, kQ}));
  EXPECT_EQ(sizes_of(shapes.sparse_values), (Shape{kUnknown, kQ}));
  EXPECT_EQ(sizes_of(shapes.sparse_count), Shape());
  EXPECT_EQ(sizes_of(shapes.per_sample_weights), (Shape{kR}));
}

TEST(SymbolicShape, RoomForASparseGradientIsWhatCanBeNamed) {
  const auto room = [](std::int64_t rows, const Shape& indices) {
    return sizes_of(gradient_shapes({kS, 4}, {rows, 4}, indices).sparse_rows).at(0);
  };
  EXPECT_EQ(room(9, {2, 3}), 6);
  EXPECT_EQ(room(9, {1 << 15, (1 << 16) - 3}), 9);
  EXPECT_EQ(room(kP, {kQ, 0}), 0);
  EXPECT_EQ(room(kP, {kP}), kP);
  EXPECT_EQ(room(kP, {kQ}), kUnknown);
  EXPECT_EQ(room(kP, {6}), kUnknown);
  EXPECT_EQ(room(9, {kP}), kUnknown);
  EXPECT_EQ(room(9, {kP, kQ}), kUnknown);
}

TEST(SymbolicShape, TablesHaveTheBagsThatAreKnownAndTheSumOfTheirWidths) {
  EXPECT_EQ(tables_shape({{kP, kQ}}), (Shape{kP, kQ}));
  EXPECT_EQ(tables_shape({{kP, 3}, {kP, 4}}), (Shape{kP, 7}));
  EXPECT_EQ(tables_shape({{kP, 3}, {5, kQ}, {kR, 4}}), (Shape{5, kUnknown}));
  EXPECT_EQ(tables_shape({{1, kQ}, {kP, kQ}}), (Shape{1, kUnknown}));

  sylvite_shape out;
  EXPECT_TRUE(
      failed(infer_tables({{kP, 1}, {5, 1}, {6, 1}}, &out), SYLVITE_INVALID_ARGUMENT, {"5", "6"}));
  EXPECT_TRUE(
      failed(infer_tables({{1, INT32_MAX}, {1, 1}}, &out), SYLVITE_UNSUPPORTED, {"2147483648"}));
}

TEST(SymbolicShape, PassesThroughRenorm) {
  sylvite_shape out = {};
  ASSERT_TRUE(succeeded(sylvite_embedding_renorm_shape(
      ShapeOnly(f16, {kP, kQ}), ShapeOnly(i32, {kR, kS}), 1, 2, &out, nullptr)));
  EXPECT_EQ(sizes_of(out), (Shape{kP, kQ}));
}

TEST(SymbolicShape, QuantisedTablesKeepTheirRowsButCannotNameAnotherWidth) {
  for (const std::int32_t format : kQuantisedFormats) {
    for (const auto& [width, bytes] :
         {std::pair<std::int64_t, std::int64_t>{6, packed_width(format, 6)}, {kQ, kQ}}) {
      const auto named = [](std::int64_t size) { return std::max(size, kUnknown); };
      const ShapeOnly packed(u8, {kP, bytes});
      sylvite_shape out = {};
      ASSERT_TRUE(
          succeeded(sylvite_pack_table_shape(ShapeOnly(f32, {kP, width}), format, &out, nullptr)));
      EXPECT_EQ(sizes_of(out), (Shape{kP, named(bytes)}));
      ASSERT_TRUE(succeeded(sylvite_unpack_table_shape(packed, format, &out, nullptr)));
      EXPECT_EQ(sizes_of(out), (Shape{kP, named(width)}));

      const sylvite_embedding_bag_options options = {.struct_size = sizeof options,
                                                     .table_format = format};
      sylvite_embedding_bag_shapes shapes = {sizeof shapes};
      ASSERT_TRUE(succeeded(sylvite_embedding_bag_shape(packed, ShapeOnly(i64, {kR, 2}), nullptr,
                                                        &shapes, &options)));
      EXPECT_EQ(sizes_of(shapes.out), (Shape{kR, named(width)}));
    }
  }
}

TEST(ShapeFunction, RefusesQuantisedRowsWhoseOtherFormIsOverTheLimit) {
  sylvite_shape out;
  EXPECT_TRUE(failed(sylvite_pack_table_shape(ShapeOnly(f32, {1, INT32_MAX}), k8Bit, &out, nullptr),
                     SYLVITE_UNSUPPORTED, {}));
  EXPECT_TRUE(
      failed(sylvite_unpack_table_shape(ShapeOnly(u8, {1, INT32_MAX}), k4Bit, &out, nullptr),
             SYLVITE_UNSUPPORTED, {}));
}

TEST(ShapeFunction, RefusesANullResultForATable) {
  const ShapeOnly matrix(f32, {2, 2});
  const ShapeOnly indices(i32, {2, 2});
  for (const Outcome& outcome : std::initializer_list<Outcome>{
           sylvite_embedding_bag_backward_shape(matrix, matrix, indices, nullptr, nullptr, nullptr),
           infer_tables({{2, 2}}, nullptr),
           sylvite_embedding_renorm_shape(matrix, indices, 1, 2, nullptr, nullptr),
           sylvite_pack_table_shape(matrix, k8Bit, nullptr, nullptr),
           sylvite_unpack_table_shape(ShapeOnly(u8, {2, 10}), k8Bit, nullptr, nullptr),
       }) {
    EXPECT_TRUE(failed(outcome, SYLVITE_INVALID_ARGUMENT, {"null"}));
  }
}

TEST(ShapeFunction, RefusesANullResult) {
  const ShapeOnly matrix(f32, {2, 2});
  EXPECT_TRUE(failed(infer_product({2}, {2}, nullptr), SYLVITE_INVALID_ARGUMENT, {"out", "null"}));
  EXPECT_TRUE(failed(sylvite_logcumsumexp_shape(matrix, 0, nullptr, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"out", "null"}));
  EXPECT_TRUE(
      failed(sylvite_embedding_bag_shape(matrix, ShapeOnly(i32, {2, 2}), nullptr, nullptr, nullptr),
             SYLVITE_INVALID_ARGUMENT, {"shapes", "null"}));
}

}  // namespace
}  // namespace sylvite_test
