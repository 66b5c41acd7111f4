// The ways that CUDA has only for calls too large for the shared suites to simulate by the hundred.
#include "bag/embedding_bag_tester.h"
#include "bag/tables_backward/tester.h"
#include "cuda/fixture.h"
#include "product/matmul_tester.h"
#include "recurrence/recurrence_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

constexpr std::array kFloats = {f16, bf16, f32, f64};

class CudaLarge : public CudaTest {
 protected:
  testing::AssertionResult gradient_matches(Dtype dtype, const Shape& a, const Shape& b,
                                            Layout layout = Layout::row_major) {
    auto tester = matmul(random_.small_integers({dtype, a}), random_.small_integers({dtype, b}));
    const Tensor grad_out = random_.small_integers({dtype, tester.inferred_shape()});
    return tester.gradient_of(&MatmulArguments::a, grad_out).out_layout(layout).matches_reference();
  }

  // A third are -inf, so many a thread's first steps are.
  Tensor masked(Dtype dtype, const Shape& shape) {
    Tensor input = random_.reals({dtype, shape}, -8, 8);
    Values values = input.values();
    for (double& value : values) value = random_.chance(0.3) ? -HUGE_VAL : value;
    return input.assign(values);
  }

  // Up to five tables that share their launches, whatever else they differ in.
  testing::AssertionResult alike_tables_match() {
    const Dtype dtype = random_.pick(kFloats), index = random_.pick(std::array{i32, i64});
    const std::int64_t tables = random_.integer(2, 5), bags = random_.integer(1, 40);
    const std::int64_t width = random_.pick(Shape{1, 3, 8, 24});
    const bool sparse = random_.chance(0.5), by_frequency = random_.chance(0.2);
    const Tensor grad_out =
        random_.small_integers(random_.chance(0.5) ? Tensor(dtype, {bags, tables * width})
                                                   : random_.input(dtype, {bags, tables * width}));
    std::vector<BagBackwardTester> lookups;
    for (std::int64_t i = 0; i < tables; ++i) {
      const std::int64_t rows = random_.pick(Shape{1, 7, 300}), length = random_.pick(Shape{1, 40});
      EmbeddingBagArguments lookup{Tensor(dtype, {rows, width}).fill(0),
                                   random_.integers({index, {bags, length}}, 0, rows - 1)};
      lookup.scale_grad_by_freq = by_frequency;
      if (random_.chance(0.3)) lookup.padding_idx = 0;
      if (random_.chance(0.3)) {
        lookup.mode = SYLVITE_BAG_MEAN;
      } else if (random_.chance(0.3)) {
        lookup.per_sample_weights =
            random_.small_integers({dtype == f64 ? f64 : f32, {bags, length}});
      }
      lookups.emplace_back(context_, grad_out.slice(1, i * width, (i + 1) * width), lookup);
      if (sparse) lookups.back().sparse();
    }
    return BagTablesBackwardTester(context_, grad_out, lookups).matches_reference();
  }
};
SYLVITE_ON_BACKENDS(CudaLarge, std::array{kDevices[0]});

TEST_P(CudaLarge, BroadcastGradientsAsABatchOrALongSum) {
  for (const Dtype dtype : kFloats) {
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      EXPECT_TRUE(gradient_matches(dtype, {9, 7}, {70, 7, 33}, layout));
      EXPECT_TRUE(gradient_matches(dtype, {2, 1, 40, 50}, {3, 2, 5, 50, 3}, layout));
    }
  }
}

// Either way its terms would take over 64 MiB.
TEST_P(CudaLarge, BroadcastGradientInTurns) {
  constexpr std::int64_t kTerms = 1100, kSide = 128;
  const auto repeated = [&](Dtype dtype) {
    const Tensor values = random_.integers({dtype, {kTerms + kSide * kSide}}, 0, 1);
    return values.as_strided({kTerms, kSide, kSide}, {1, kSide, 1});
  };
  const Tensor b = repeated(bf16), grad_out = repeated(bf16);
  const Values left = grad_out.as_strided({kTerms + kSide * kSide}, {1}).values();
  const Values right = b.as_strided({kTerms + kSide * kSide}, {1}).values();
  auto tester = matmul(Tensor(bf16, {kSide, kSide}).fill(0), b);
  tester.gradient_of(&MatmulArguments::a, grad_out);
  // The reference would take minutes, so only the first row is checked.
  for (const Dtype out : {bf16, f32}) {
    ASSERT_TRUE(succeeded(tester.out_dtype(out).run()));
    const Values found = tester.result().values();
    for (std::int64_t column = 0; column < kSide; ++column) {
      double sum = 0;
      for (std::int64_t term = 0; term < kTerms; ++term) {
        for (std::int64_t k = 0; k < kSide; ++k)
          sum += left[term + k] * right[term + column * kSide + k];
      }
      ASSERT_EQ(found[column], round_to(out, sum)) << column;
    }
  }
}

TEST_P(CudaLarge, ProductsInLayoutsThatCublasRefuses) {
  constexpr std::int64_t kSide = 104;
  for (const Dtype dtype : {f16, f64, i8}) {
    const auto with_strides = [&](Dtype type, const Strides& strides) {
      return random_.small_integers(Tensor::strided(type, {kSide, kSide}, strides));
    };
    const Tensor stepped = with_strides(dtype, {2 * kSide, 2}), row = with_strides(dtype, {0, 1});
    EXPECT_TRUE(matmul(with_strides(dtype, {-1, kSide}), stepped)
                    .into(with_strides(dtype == i8 ? i32 : dtype, {2, 2 * kSide}))
                    .matches_reference());
    EXPECT_NE(context_.last_kernel().find("cublas"), std::string::npos);
    EXPECT_TRUE(matmul(row, row).matches_reference());
  }
}

// Each length is best in one shape of tile, and most take several tiles.
TEST_P(CudaLarge, ScansWalkEveryShapeOfTile) {
  for (const Dtype dtype : kFloats) {
    for (const auto& [steps, scans] : {std::pair{43, 128},
                                       {30, 128},
                                       {140, 64},
                                       {190, 64},
                                       {248, 32},
                                       {377, 32},
                                       {767, 16},
                                       {1535, 8},
                                       {2040, 4},
                                       {2041, 4}}) {
      for (const std::int64_t dim : {0, 1}) {
        const Shape shape = dim == 0 ? Shape{steps, scans} : Shape{scans, steps};
        auto scan = logcumsumexp(masked(dtype, shape), dim);
        scan.reverse(random_.chance(0.5)).exclusive(random_.chance(0.5));
        EXPECT_TRUE(scan.in_place().matches_reference());

        if (steps > 400) continue;  // The other scans have fewer shapes.
        const Tensor a = random_.reals({dtype, shape}), b = random_.reals({dtype, shape});
        const Tensor initial = random_.reals({dtype, {scans}});
        EXPECT_TRUE(RecurrenceTester(context_, a, b, {dim, initial}).matches_reference());
        if (size_of(dtype) < 4) continue;
        EXPECT_TRUE(LogcumsumexpTester(context_, a, dim, b).matches_reference());
        const Tensor complex = random_.reals({dtype == f32 ? c64 : c128, shape});
        EXPECT_TRUE(logcumsumexp(complex, dim).matches_reference());
      }
    }
  }
}

// So few are not worth walking, and their tiles' totals are themselves more than a tile.
TEST_P(CudaLarge, AFewLongColumnsTakeThreePasses) {
  const Shape shape = {2600, 16};
  for (const Dtype dtype : kFloats) {
    const Tensor a = random_.reals({dtype, shape}), b = random_.reals({dtype, shape});
    EXPECT_TRUE(RecurrenceTester(context_, a, b).matches_reference());
  }
  for (const Dtype dtype : {c64, c128}) {
    EXPECT_TRUE(logcumsumexp(random_.reals({dtype, {5000, 64}}), 0).matches_reference());
  }
}

TEST_P(CudaLarge, AlikeTablesGradients) {
  for (int i = 0; i < 60; ++i) ASSERT_TRUE(alike_tables_match()) << i;
}

}  // namespace
}  // namespace sylvite_test
