// sylvite.hpp: that views, options, contexts and errors cross to the C API intact.
#include <gtest/gtest.h>

#include <sylvite/sylvite.hpp>

#include <functional>
#include <limits>
#include <vector>

namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

constexpr float kInf = std::numeric_limits<float>::infinity();

sylvite_status status_thrown_by(const std::function<void()>& action) {
  try {
    action();
    return SYLVITE_OK;
  } catch (const sylvite::Error& error) {
    return error.status();
  }
}

TEST(CppHeader, EmbeddingBagTakesEveryOption) {
  const Floats weight = {1, 10, 100, 1000};
  const std::vector<std::int32_t> indices = {0, 3, 1, 2, 2};
  const Integers offsets = {0, 3, 4};
  const Floats weights = {2, 5, 3, 4, 6};
  Floats out(2);
  Integers offset2bag(5);
  Integers bag_size(2);
  sylvite::embedding_bag({weight, {4, 1}}, indices, offsets, {out, {2, 1}},
                         {.mode = sylvite::BagMode::mean,
                          .include_last_offset = true,
                          .padding_idx = -1,
                          .per_sample_weights = weights,
                          .offset2bag = offset2bag,
                          .bag_size = bag_size});
  EXPECT_EQ(out, (Floats{16, 400}));
  EXPECT_EQ(offset2bag, (Integers{0, 0, 0, 1, -1}));
  EXPECT_EQ(bag_size, (Integers{2, 1}));
}

TEST(CppHeader, EmbeddingBagTakesTwoDimensionalIndices) {
  const Floats weight = {1, 10, 100};
  const Integers indices = {0, 1, 2, 0};
  Floats out(2);
  Integers winners(2);
  sylvite::embedding_bag(
      {weight, {3, 1}}, {indices, {2, 2}}, std::nullopt, {out, {2, 1}},
      {.mode = sylvite::BagMode::max, .max_indices = sylvite::View(winners, {2, 1})});
  EXPECT_EQ(out, (Floats{10, 100}));
  EXPECT_EQ(winners, (Integers{1, 2}));
}

TEST(CppHeader, LogcumsumexpTakesEachOption) {
  const Floats input = {-kInf, 3, -kInf};
  Floats out(3);
  sylvite::logcumsumexp(input, 0, out, {.reverse = true});
  EXPECT_EQ(out, (Floats{3, 3, -kInf}));
  sylvite::logcumsumexp(input, 0, out, {.exclusive = true});
  EXPECT_EQ(out, (Floats{-kInf, -kInf, 3}));
}

TEST(CppHeader, MatmulTakesEachOption) {
  const Floats a = {1, 2, 3, 4};
  Floats out(4);
  sylvite::matmul({a, {2, 2}}, {a, {2, 2}}, {out, {2, 2}}, {.transpose_a = true});
  EXPECT_EQ(out, (Floats{10, 14, 14, 20}));
  sylvite::matmul({a, {2, 2}}, {a, {2, 2}}, {out, {2, 2}}, {.transpose_b = true});
  EXPECT_EQ(out, (Floats{5, 11, 11, 25}));
}

TEST(CppHeader, ViewTakesAPointerWithStrides) {
  const std::array<double, 4> elements = {1, 2, 3, 4};
  double dot = 0;
  sylvite::matmul({elements.data(), {2}, {2}}, {&elements[3], {2}, {-1}}, {&dot, {}});
  EXPECT_EQ(dot, 1 * 4 + 3 * 3);
}

TEST(CppHeader, HalfTypesAreToldApart) {
  constexpr std::uint16_t kBits = 0x3c00;
  const std::array f16 = {sylvite::Float16{kBits}};
  const std::array bf16 = {sylvite::BFloat16{kBits}};
  float square = 0;
  sylvite::matmul(f16, f16, {&square, {}});
  EXPECT_EQ(square, 1);
  sylvite::matmul(bf16, bf16, {&square, {}});
  EXPECT_EQ(square, 0x1p-14);
}

TEST(CppHeader, DimsTakeTheResultOfAShapeFunction) {
  const sylvite::Dims dims = sylvite_shape{.ndim = 2, .sizes = {3, 4}};
  EXPECT_EQ(Integers(dims.begin(), dims.end()), (Integers{3, 4}));
}

TEST(CppHeader, ViewRefusesWhatItCanSeeIsWrong) {
  Floats elements(6);
  EXPECT_EQ(status_thrown_by([&] { sylvite::View(elements, {2, 4}); }), SYLVITE_INVALID_ARGUMENT);
  EXPECT_EQ(status_thrown_by([&] { sylvite::View(elements.data(), {2, 3}, {1}); }),
            SYLVITE_INVALID_ARGUMENT);
  EXPECT_EQ(status_thrown_by([&] { sylvite::View(elements.data(), Integers(17, 1)); }),
            SYLVITE_UNSUPPORTED);
}

TEST(CppHeader, ErrorCarriesStatusAndMessage) {
  const Floats weight = {1, 10};
  const Integers indices = {5};
  Floats out(1);
  try {
    sylvite::embedding_bag({weight, {2, 1}}, {indices, {1, 1}}, std::nullopt, {out, {1, 1}});
    FAIL() << "nothing was thrown";
  } catch (const sylvite::Error& error) {
    EXPECT_EQ(error.status(), SYLVITE_INDEX_OUT_OF_RANGE);
    EXPECT_STREQ(error.what(), sylvite_last_error());
  }
}

TEST(CppHeader, ContextServesCallsAndCanBeMoved) {
  sylvite::Context original({.threads = 1});
  const sylvite::Context context = std::move(original);
  Floats values(100);
  sylvite::logcumsumexp(values, 0, values, {}, context);
  EXPECT_NE(context.last_kernel(), "");
}

TEST(CppHeader, ContextThrowsOnBadOptions) {
  EXPECT_EQ(status_thrown_by([] { sylvite::Context({.threads = -1}); }), SYLVITE_INVALID_ARGUMENT);
}

}  // namespace
