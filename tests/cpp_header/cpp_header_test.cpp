// sylvite.hpp: that views, options, contexts and errors cross to the C API intact.
#include <gtest/gtest.h>

#include <sylvite/sylvite.hpp>

#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <tuple>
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

TEST(CppHeader, EmbeddingBagTakesARowWindow) {
  const Floats shard = {10, 100};
  const Integers indices = {0, 2, 4};
  float out = 0;
  sylvite::embedding_bag({shard, {2, 1}}, {indices, {1, 3}}, std::nullopt, {&out, {1, 1}},
                         {.total_rows = 5, .first_row = 1});
  EXPECT_EQ(out, 100);
}

TEST(CppHeader, EmbeddingBagBackwardGivesEveryGradient) {
  const Floats weight = {1, 10, 100, 1000};
  const Integers indices = {3, 1, 3};
  const Integers offsets = {0, 2};
  const Floats grad_out = {2, 6};
  Floats dense(4);
  Integers rows(3);
  Floats values(3);
  std::int64_t count = 0;
  Floats per_sample(3);
  sylvite::embedding_bag_backward({grad_out, {2, 1}}, {weight, {4, 1}}, indices, offsets,
                                  {.weight = sylvite::View(dense, {4, 1}),
                                   .sparse_rows = rows,
                                   .sparse_values = sylvite::View(values, {3, 1}),
                                   .sparse_count = sylvite::View(&count, {}),
                                   .per_sample_weights = per_sample},
                                  {.scale_grad_by_freq = true});
  EXPECT_EQ(dense, (Floats{0, 2, 0, 4}));
  EXPECT_EQ(per_sample, (Floats{2000, 20, 6000}));
  rows.resize(count);
  values.resize(count);
  EXPECT_EQ(rows, (Integers{1, 3}));
  EXPECT_EQ(values, (Floats{2, 4}));
}

TEST(CppHeader, EmbeddingBagTablesKeepsEachLookupsOptions) {
  const Floats weight = {1, 10, 100, 1000};
  const Integers indices = {0, 1};
  const Integers offsets = {0};
  const Floats weights = {2, 3};
  Integers bag_size(1);
  Floats out(3);
  sylvite::embedding_bag_tables(
      {{{weight, {4, 1}}, indices, offsets, {.per_sample_weights = weights}},
       {{weight, {2, 2}},
        {indices, {1, 2}},
        std::nullopt,
        {.mode = sylvite::BagMode::max, .bag_size = bag_size}}},
      {out, {1, 3}});
  EXPECT_EQ(out, (Floats{32, 100, 1000}));
  EXPECT_EQ(bag_size, Integers{2});
  EXPECT_EQ(status_thrown_by([&] { sylvite::embedding_bag_tables({}, {out, {1, 3}}); }),
            SYLVITE_INVALID_ARGUMENT);
}

TEST(CppHeader, EmbeddingRenormTakesItsNormAndARowWindow) {
  Floats shard = {30, 10, 30, 10};
  const Integers indices = {0, 3};
  sylvite::embedding_renorm({shard, {2, 2}}, indices, 4, 1, {.total_rows = 9, .first_row = 2});
  EXPECT_EQ(shard[0], 30);
  EXPECT_FLOAT_EQ(shard[2], 3);
}

TEST(CppHeader, TablesBackwardGivesEachLookupItsOwnColumns) {
  const Floats weight(2), incoming = {3, 5};
  const Integers first = {0, 0}, second = {1}, offsets = {0};
  const sylvite::View table(weight, {2, 1}), grad_out(incoming, {1, 2});
  const std::vector<sylvite::BagLookup> lookups = {{table, first, offsets},
                                                   {table, second, offsets}};
  Floats of_first(2), of_second(2);
  sylvite::embedding_bag_tables_backward(
      grad_out, lookups, {{sylvite::View(of_first, {2, 1})}, {sylvite::View(of_second, {2, 1})}});
  EXPECT_EQ(of_first, (Floats{6, 0}));
  EXPECT_EQ(of_second, (Floats{0, 5}));
  EXPECT_EQ(sylvite::embedding_bag_tables_backward_shape(grad_out, lookups)[1].sparse_rows.shape[0],
            1);
  EXPECT_THROW(sylvite::embedding_bag_tables_backward(grad_out, lookups, {}), sylvite::Error);
}

TEST(CppHeader, UpdateRowsTakesARuleAndItsState) {
  Floats table = {8, 8, 8, 8}, squares = {0, 39};
  const Floats values = {1, -7};
  const Integers indices = {1};
  const sylvite::View weight(table, {2, 2}), gradient(values, {1, 2});
  const sylvite::UpdateOptions options{.rule = sylvite::UpdateRule::rowwise_adagrad,
                                       .squares = squares};
  sylvite::update_rows(weight, indices, gradient, 8, options);
  EXPECT_EQ(table, (Floats{8, 8, 7, 15}));
  EXPECT_EQ(squares, (Floats{0, 64}));
  EXPECT_EQ(sylvite::update_rows_shape(weight, indices, gradient, 8, options).shape,
            weight.shape());
}

TEST(CppHeader, TablesArePackedLookedUpAndUnpackedInEachFormat) {
  using enum sylvite::TableFormat;
  for (const auto& [format, bytes, top] :
       {std::tuple{rowwise_8bit, 10, 255.F}, {rowwise_4bit, 5, 15.F}}) {
    const Floats row = {top, 0};
    std::vector<std::uint8_t> packed(bytes);
    const sylvite::View table(packed, {1, bytes});
    sylvite::pack_table({row, {1, 2}}, format, table);
    EXPECT_EQ(packed[0], top);

    Floats out(2);
    sylvite::unpack_table(table, format, {out, {1, 2}});
    EXPECT_EQ(out, row);

    const Integers twice = {0, 0};
    sylvite::embedding_bag(table, {twice, {1, 2}}, std::nullopt, {out, {1, 2}},
                           {.table_format = format});
    EXPECT_EQ(out, (Floats{2 * top, 0}));
  }
}

TEST(CppHeader, LogcumsumexpTakesEachOption) {
  const Floats input = {-kInf, 3, -kInf};
  Floats out(3);
  sylvite::logcumsumexp(input, 0, out, {.reverse = true});
  EXPECT_EQ(out, (Floats{3, 3, -kInf}));
  sylvite::logcumsumexp(input, 0, out, {.exclusive = true});
  EXPECT_EQ(out, (Floats{-kInf, -kInf, 3}));
}

TEST(CppHeader, LogcumsumexpBackwardTakesEachOption) {
  const Floats input = {-kInf, 0, -kInf};
  const Floats grad_out = {1, 2, 4};
  Floats grad_input(3);
  sylvite::logcumsumexp_backward(grad_out, input, 0, grad_input, {.reverse = true});
  EXPECT_FLOAT_EQ(grad_input[1], 3);
  sylvite::logcumsumexp_backward(grad_out, input, 0, grad_input, {.exclusive = true});
  EXPECT_FLOAT_EQ(grad_input[1], 4);
}

TEST(CppHeader, MatmulTakesEachOption) {
  const Floats a = {1, 2, 3, 4};
  Floats out(4);
  sylvite::matmul({a, {2, 2}}, {a, {2, 2}}, {out, {2, 2}}, {.transpose_a = true});
  EXPECT_EQ(out, (Floats{10, 14, 14, 20}));
  sylvite::matmul({a, {2, 2}}, {a, {2, 2}}, {out, {2, 2}}, {.transpose_b = true});
  EXPECT_EQ(out, (Floats{5, 11, 11, 25}));
}

TEST(CppHeader, MatmulBackwardGivesEitherGradient) {
  const Floats a = {1, 2};
  const Floats b = {3, 4, 5, 6};
  const Floats grad_out = {1, 10};
  Floats grad_a(2);
  Floats grad_b(4);
  sylvite::matmul_backward(grad_out, a, {b, {2, 2}}, grad_a, std::nullopt);
  EXPECT_EQ(grad_a, (Floats{43, 65}));
  sylvite::matmul_backward(grad_out, a, {b, {2, 2}}, std::nullopt, sylvite::View(grad_b, {2, 2}),
                           {.transpose_b = true});
  EXPECT_EQ(grad_b, (Floats{1, 2, 10, 20}));
}

TEST(CppHeader, ViewTakesSignedBytes) {
  const std::array<std::int8_t, 2> bytes = {-128, 3};
  std::int32_t dot = 0;
  sylvite::matmul(bytes, bytes, {&dot, {}});
  EXPECT_EQ(dot, 128 * 128 + 3 * 3);
}

TEST(CppHeader, ViewTakesComplexNumbers) {
  const auto last_of_scan = []<class Real>(std::complex<Real> x) {
    std::array values = {x, x};
    sylvite::logcumsumexp(values, 0, values);
    return std::complex<double>(values.back());
  };
  const std::complex<double> doubled(1 + std::log(2), 2);
  EXPECT_LT(std::abs(last_of_scan(std::complex<float>(1, 2)) - doubled), 1e-6);
  EXPECT_LT(std::abs(last_of_scan(std::complex<double>(1, 2)) - doubled), 1e-14);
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

TEST(CppHeader, ConstElementsAreNoOutput) {
  const std::vector<float> fixed = {1};
  const std::vector<std::int64_t> zero = {0};
  std::vector<float> result(1);
  const sylvite::View weight(fixed, {1, 1}), indices(zero, {1, 1}), out(result, {1, 1});
  const sylvite::EmbeddingBagOptions max = {.mode = sylvite::BagMode::max, .max_indices = indices};
  EXPECT_THROW(sylvite::logcumsumexp(result, 0, fixed), sylvite::Error);
  EXPECT_THROW(sylvite::embedding_renorm(weight, indices, 0.5, 2), sylvite::Error);
  EXPECT_THROW(sylvite::embedding_bag(weight, indices, std::nullopt, out, max), sylvite::Error);
  sylvite::embedding_bag_backward(weight, weight, indices, std::nullopt, {out}, max);
  EXPECT_EQ(result, fixed);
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
