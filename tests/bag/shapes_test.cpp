// The bag's shape functions on symbols and unknown sizes, and its structs at other sizes.
#include <gtest/gtest.h>

#include <list>

#include "harness/outcome.h"
#include "harness/resized.h"
#include "harness/tensors/shape_only.h"

namespace sylvite_test {
namespace {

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

TEST(ShapeFunction, RefusesNullForTheShapesOfABag) {
  const ShapeOnly matrix(f32, {2, 2});
  const ShapeOnly rows(i32, {2, 2});
  EXPECT_TRUE(failed(sylvite_embedding_bag_shape(matrix, rows, nullptr, nullptr, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"shapes", "null"}));
  EXPECT_TRUE(
      failed(sylvite_embedding_bag_backward_shape(matrix, matrix, rows, nullptr, nullptr, nullptr),
             SYLVITE_INVALID_ARGUMENT, {"null"}));
}

const Tensor kInput = Tensor(f32, {2, 2}).assign({1, 2, 3, 4});
const Tensor kIndices = Tensor(i32, {2, 2}).assign({0, 1, 1, 1});
const Tensor kOut(f32, {2, 2});
const sylvite_tensor input = kInput.view();
const sylvite_tensor indices = kIndices.view();
const sylvite_tensor out = kOut.view();

sylvite_status pool(const Resized& options) {
  return sylvite_embedding_bag(nullptr, &input, &indices, nullptr, &out, options);
}

sylvite_status backward(const sylvite_embedding_bag_gradients* gradients) {
  return sylvite_embedding_bag_backward(nullptr, &input, &input, &indices, nullptr, gradients,
                                        nullptr);
}

TEST(StructSize, FieldsThatAShorterStructLacksAreZero) {
  const sylvite_embedding_bag_options options = {
      .mode = SYLVITE_BAG_MEAN, .has_padding_idx = 1, .padding_idx = 1};
  ASSERT_TRUE(succeeded(pool({options, sizeof options})));
  EXPECT_EQ(kOut.values(), (Values{1, 2, 0, 0}));
  ASSERT_TRUE(succeeded(pool({options, offsetof(sylvite_embedding_bag_options, has_padding_idx)})));
  EXPECT_EQ(kOut.values(), (Values{2, 3, 3, 4}));
}

TEST(StructSize, GradientsOfABagMayBeShorterOrLonger) {
  const sylvite_embedding_bag_gradients dense = {.weight = &out};
  for (const std::size_t size :
       {offsetof(sylvite_embedding_bag_gradients, sparse_rows), sizeof dense + 16}) {
    kOut.slice(0, 0, 2).fill(0);
    ASSERT_TRUE(succeeded(backward(Resized(dense, size))));
    EXPECT_EQ(kOut.values(), (Values{1, 2, 7, 10}));
  }
  const Resized longer(dense, sizeof dense + 16);
  longer.set_last_byte();
  EXPECT_TRUE(failed(backward(longer), SYLVITE_UNSUPPORTED, {"gradients"}));
  EXPECT_TRUE(failed(backward(Resized(dense, 0)), SYLVITE_INVALID_ARGUMENT,
                     {"gradients", "struct_size", "0"}));
}

TEST(StructSize, ShorterStructOfGradientShapesIsNotWrittenPastItsEnd) {
  const Resized shapes(kDefaults, offsetof(sylvite_embedding_bag_gradient_shapes, sparse_rows));
  ASSERT_TRUE(succeeded(
      sylvite_embedding_bag_backward_shape(&input, &input, &indices, nullptr, shapes, nullptr)));
  const sylvite_embedding_bag_gradient_shapes* filled = shapes;
  EXPECT_EQ(sizes_of(filled->weight), (Shape{2, 2}));
}

TEST(StructSize, ShorterResultStructIsNotWrittenPastItsEnd) {
  const Resized shapes(kDefaults, offsetof(sylvite_embedding_bag_shapes, offset2bag));
  ASSERT_TRUE(succeeded(sylvite_embedding_bag_shape(&input, &indices, nullptr, shapes, nullptr)));
  const sylvite_embedding_bag_shapes* filled = shapes;
  EXPECT_EQ(filled->struct_size, offsetof(sylvite_embedding_bag_shapes, offset2bag));
  EXPECT_EQ(sizes_of(filled->out), (Shape{2, 2}));
}

TEST(StructSize, ResultStructOfSizeZeroIsInvalid) {
  sylvite_embedding_bag_shapes shapes = {};
  EXPECT_TRUE(failed(sylvite_embedding_bag_shape(&input, &indices, nullptr, &shapes, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"struct_size", "0"}));
}

}  // namespace
}  // namespace sylvite_test
