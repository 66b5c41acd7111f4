// sylvite.hpp: that a view takes what a model's loader has, and that shapes can be asked for.
#include <gtest/gtest.h>

#include <sylvite/sylvite.hpp>

#include <array>
#include <span>
#include <vector>

namespace {

using Floats = std::vector<float>;
using sylvite::Dims, sylvite::View;

constexpr sylvite_dtype kF32 = sylvite::dtype_of<float>, kI64 = sylvite::dtype_of<std::int64_t>;

float dot_with_ones(const View& vector) {
  const Floats ones(vector.shape()[0], 1);
  float sum = 0;
  sylvite::matmul(vector, ones, {&sum, {}});
  return sum;
}

TEST(CppView, FromATensorKeepsItsOffsetAndStrides) {
  Floats values = {1, 10, 100, 1000};
  const std::int64_t size = 2, stride = 2;
  const sylvite_tensor tensor{values.data(), {SYLVITE_DEVICE_CPU, 0}, 1, kF32, &size, &stride, 4};
  EXPECT_EQ(dot_with_ones(tensor), 1010);
  EXPECT_THROW(View(sylvite_tensor{.ndim = 1}), sylvite::Error);
}

TEST(CppView, FromBytesAndARunTimeType) {
  const Floats values = {1, 10, 100};
  const void* const bytes = values.data();
  EXPECT_EQ(dot_with_ones({bytes, kF32, {3}}), 111);
  EXPECT_EQ(dot_with_ones({bytes, kF32, {2}, {2}}), 101);
  EXPECT_THROW(sylvite::softmax(values, {bytes, kF32, {3}}), sylvite::Error);
}

TEST(CppView, FromATemporarySpanButNoTemporaryVector) {
  Floats values = {1, 10, 100};
  EXPECT_EQ(dot_with_ones(std::span(values).subspan(1)), 110);
  EXPECT_EQ(dot_with_ones({std::span(values).first(2), {2}}), 11);
  static_assert(!std::is_constructible_v<View, Floats>);
}

TEST(CppView, TakesSizesOfAnyIntegerTypeAndTellsThem) {
  Floats values(6);
  const std::size_t rows = 2;
  const View view(values, {rows, 3});
  EXPECT_EQ(view.shape(), Dims(std::vector<std::size_t>{2, 3}));
  EXPECT_EQ(view.shape().count(), 6);
  EXPECT_EQ(view.dtype().bits, 32);
  EXPECT_THROW(std::ignore = view.shape()[2], sylvite::Error);
}

#ifdef __FLT16_MAX__
TEST(CppView, TakesTheCompilersHalf) {
#ifdef __aarch64__
  const std::array<__fp16, 2> halves = {1.5, 2};
#else
  const std::array<_Float16, 2> halves = {1.5, 2};
#endif
  float square = 0;
  sylvite::matmul(halves, halves, {&square, {}});
  EXPECT_EQ(square, 6.25);
}
#endif

View shaped(const Dims& shape, sylvite_dtype dtype = kF32) { return {nullptr, dtype, shape}; }

TEST(CppShapes, OfBags) {
  const View table = shaped({9, 4}), indices = shaped({5, 3}, kI64), grad_out = shaped({5, 4});
  EXPECT_EQ(sylvite::embedding_bag_shape(table, indices, std::nullopt).out.shape, Dims({5, 4}));
  EXPECT_EQ(
      sylvite::embedding_bag_backward_shape(grad_out, table, indices, std::nullopt).weight.shape,
      table.shape());
  EXPECT_EQ(sylvite::embedding_bag_tables_shape({{table, indices}, {table, indices}}).shape,
            Dims({5, 8}));
  EXPECT_EQ(sylvite::embedding_renorm_shape(table, indices, 1, 2).shape, table.shape());
  const auto [bytes, type] = sylvite::pack_table_shape(table, sylvite::TableFormat::rowwise_8bit);
  EXPECT_EQ(bytes, Dims({9, 12}));
  EXPECT_EQ(
      sylvite::unpack_table_shape(shaped(bytes, type), sylvite::TableFormat::rowwise_8bit).shape,
      table.shape());
}

TEST(CppShapes, OfScansProductsAndLayers) {
  const View a = shaped({7, 2, 3}), b = shaped({4, 3}), out = shaped({7, 2, 4});
  EXPECT_EQ(sylvite::logcumsumexp_shape(a, 1).shape, a.shape());
  EXPECT_EQ(sylvite::logcumsumexp_backward_shape(a, a, 1).shape, a.shape());
  EXPECT_EQ(sylvite::matmul_shape(a, b, {.transpose_b = true}).shape, out.shape());
  EXPECT_EQ(sylvite::matmul_backward_shape(out, a, b, {.transpose_b = true}).b.shape, b.shape());
  EXPECT_EQ(sylvite::linear_shape(a, b).shape, out.shape());
  EXPECT_EQ(sylvite::layer_norm_shape(a).shape, a.shape());
  EXPECT_EQ(sylvite::softmax_shape(a).shape, a.shape());
  EXPECT_THROW(sylvite::matmul_shape(a, b), sylvite::Error);
}

TEST(CppLayers, LinearTakesEveryOptionAndEitherWeight) {
  const Floats input = {1, 2}, weight = {1, 10, -1, -10}, bias = {100, 1}, residual = {5, 6};
  const View matrix(weight, {2, 2});
  const sylvite::PackedLinear packed(matrix, sylvite::WeightFormat::bf16);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(packed.data()) % 64, 0);
  EXPECT_EQ(sylvite::inspect_packed_linear(packed).format, sylvite::WeightFormat::bf16);
  for (const View& each : {matrix, View(packed)}) {
    Floats out(sylvite::linear_shape(input, each).shape.count());
    sylvite::linear(input, each, out,
                    {.bias = bias, .activation = sylvite::Activation::relu, .residual = residual});
    EXPECT_EQ(out, (Floats{126, 6}));
  }
}

TEST(CppLayers, NormsTakeEveryOption) {
  const Floats weight = {2, 3}, bias = {10, 20}, residual = {0, 4};
  Floats row = {1, 1};
  sylvite::layer_norm(
      row, row, {.weight = weight, .bias = bias, .eps = 3, .residual = residual, .rms = true});
  EXPECT_EQ(row, (Floats{10.5, 23.75}));

  Floats scores = {1, 2, 3};
  const std::int32_t length = 2;
  sylvite::softmax(scores, scores, {.scale = 0, .lengths = View(&length, {})});
  EXPECT_EQ(scores, (Floats{0.5, 0.5, 0}));
}

}  // namespace
