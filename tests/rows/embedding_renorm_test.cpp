// What embedding_renorm computes, and what it refuses.
#include "harness/fixture.h"
#include "harness/tensors/shape_only.h"
#include "rows/embedding_renorm_tester.h"

namespace sylvite_test {
namespace {

constexpr std::array kNormTypes = {0.5, 1.0, 2.0, 3.0, kInf};

class Renorm : public BackendTest {
 protected:
  RenormTester renorm(const Tensor& weight, const Values& indices, double max_norm, double p = 2) {
    return {context_, weight, Tensor::vector(i64, indices), max_norm, p};
  }

  RenormTester renorm_row(Dtype dtype, const Values& row, double max_norm, double p = 2) {
    return renorm(Tensor(dtype, {1, std::ssize(row)}).assign(row), {0}, max_norm, p);
  }

  // Row 0 is within the limit, row 2 is not named, and the others are scaled down.
  testing::AssertionResult some_rows_match(const Tensor& table, double p) {
    const double limit = std::pow(static_cast<double>(table.shape()[1]), 1 / p) / 8;
    random_.reals(table, 0.25, 1);
    random_.reals(table.slice(0, 0, 1), -0.1, 0.1);
    random_.reals(table.slice(0, 3, 4), -1, -0.25);
    return renorm(table, {3, 0, 1, 3}, limit, p).matches_reference();
  }

  const Tensor weight_ = Tensor(f32, {4, 3}).fill(5);
};
SYLVITE_ON_BACKENDS(Renorm, kKernelBackends);

TEST_P(Renorm, ScalesOnlyTheNamedRowsThatExceedTheLimit) {
  for (const Dtype dtype : kHalfTypes) {
    const Tensor weight = Tensor(dtype, {3, 2}).assign({6, -8, 1, 2, 30, 40});
    EXPECT_TRUE(renorm(weight, {1, 0}, 5).gives({3, -4, 1, 2, 30, 40}));
  }
}

TEST_P(Renorm, DividesByALittleMoreThanTheNorm) {
  auto tester = renorm_row(f64, {3e-7}, 1e-7);
  ASSERT_TRUE(tester.matches_reference());
  EXPECT_NEAR(tester.result().values().at(0), 0.75e-7, 1e-20);
}

TEST_P(Renorm, RowAtTheLimitIsLeftAlone) {
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [p, norm] : {std::pair{1.0, 7}, {2, 5}, {kInf, 4}}) {
      EXPECT_TRUE(renorm_row(dtype, {3, -4}, norm, p).gives({3, -4}));
    }
  }
}

TEST_P(Renorm, LimitMayBeZeroOrInfinite) {
  for (const Dtype dtype : kFloatTypes) {
    for (const double p : kNormTypes) {
      EXPECT_TRUE(renorm_row(dtype, {3, 0, -4}, 0, p).gives({0, 0, 0}));
      EXPECT_TRUE(renorm_row(dtype, {0, 0, 0}, 0, p).gives({0, 0, 0}));
      EXPECT_TRUE(renorm_row(dtype, {3, 0, -4}, kInf, p).gives({3, 0, -4}));
    }
  }
}

TEST_P(Renorm, NormsNeitherOverflowNorVanish) {
  for (const Dtype dtype : kFloatTypes) {
    const double huge = largest(dtype);
    const double tiny = smallest_normal(dtype);
    for (const double p : kNormTypes) {
      EXPECT_TRUE(renorm_row(dtype, {huge, -huge, huge / 2, 0}, 1, p).matches_reference());
      EXPECT_TRUE(renorm_row(dtype, {tiny, -tiny}, 0, p).gives({0, 0}));
    }
  }
}

TEST_P(Renorm, RowWithANaNIsLeftAlone) {
  for (const Dtype dtype : kFloatTypes) {
    for (const double p : kNormTypes) {
      Values rows(3 * 37, 9);
      rows[0] = rows[37 + 20] = rows[2 * 37 + 36] = kNaN;
      rows[37 + 5] = kInf;
      EXPECT_TRUE(renorm(Tensor(dtype, {3, 37}).assign(rows), {0, 1, 2}, 1, p).gives(rows));
    }
  }
}

TEST_P(Renorm, InfiniteNormMultipliesByZero) {
  for (const double p : kNormTypes) {
    EXPECT_TRUE(renorm_row(f32, {2, -kInf, 0}, 1, p).gives({0, kNaN, 0}));
  }
}

TEST_P(Renorm, RowThatIsNamedManyTimesIsScaledOnce) {
  for (const Dtype dtype : kIndexTypes) {
    const Tensor indices = random_.integers({dtype, {100, 60}}, 0, 2);
    EXPECT_TRUE(
        RenormTester(context_, random_.reals({f32, {4, 40}}), indices, 0.5).matches_reference());
  }
}

TEST_P(Renorm, ManyRows) {
  const Tensor indices = random_.integers({i32, {5000}}, 0, 2999);
  EXPECT_TRUE(
      RenormTester(context_, random_.reals({f32, {3000, 5}}), indices, 1.25).matches_reference());
}

TEST_P(Renorm, EveryNormAndWidth) {
  for (const Dtype dtype : kFloatTypes) {
    for (const double p : kNormTypes) {
      for (const std::int64_t width : {1, 2, 3, 7, 8, 9, 17, 32, 33, 85, 129, 300}) {
        if (is_sampled(5)) {
          ASSERT_TRUE(some_rows_match({dtype, {4, width}}, p));
        }
      }
    }
  }
  EXPECT_TRUE(some_rows_match({f32, {4, 5000}}, 2));
}

TEST_P(Renorm, EveryLayout) {
  for (const Dtype dtype : {bf16, f32}) {
    for (const Layout layout : kLayouts) {
      EXPECT_TRUE(some_rows_match({dtype, {4, 35}, layout, Fence::before}, 2));
      const Tensor indices = random_.integers({i64, {3, 2}, layout}, 0, 8);
      EXPECT_TRUE(
          RenormTester(context_, random_.reals({dtype, {9, 4}}), indices, 0.1).matches_reference());
    }
  }
}

TEST_P(Renorm, AnySizeMayBeZero) {
  EXPECT_TRUE(renorm(weight_, {}, 1).gives(Values(12, 5)));
  EXPECT_TRUE(RenormTester(context_, weight_, {i32, {3, 0}}, 1).gives(Values(12, 5)));
  EXPECT_TRUE(renorm({f32, {0, 3}}, {}, 1).gives({}));
  EXPECT_TRUE(renorm({f32, {4, 0}}, {3}, 1).gives({}));
}

TEST_P(Renorm, WindowSkipsTheOtherRows) {
  const Tensor shard = Tensor(f16, {3, 1}).assign({8, -8, 8});
  EXPECT_TRUE(renorm(shard, {0, 3, 8, 2, 5, 1}, 2).window(2, 9).gives({2, -2, 8}));
  EXPECT_TRUE(renorm({f32, {0, 3}}, {0, 8}, 1).window(2, 9).gives({}));
}

// The tester holds a call that fails to leaving the table as it was.
TEST_P(Renorm, BadIndexChangesNoRow) {
  for (const std::int64_t index : Shape{4, -1, 1LL << 32, INT64_MIN}) {
    EXPECT_TRUE(renorm(weight_, {0, 1, static_cast<double>(index), 2}, 1)
                    .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                      {"indices[2]", std::to_string(index), "4 rows"}));
  }
  EXPECT_TRUE(renorm(weight_, {2, 8, 9}, 1)
                  .window(2, 9)
                  .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                    {"indices[2] is 9", "whole table has 9 rows"}));
  EXPECT_TRUE(renorm(weight_, {0}, 1).matches_reference());
}

TEST_P(Renorm, BadIndexFarAmongGoodOnesChangesNoRow) {
  constexpr std::int64_t kEntries = 20000;
  for (const std::int64_t first : Shape{0, 9001, kEntries - 1}) {
    const Tensor indices = random_.integers({i32, {kEntries}}, 0, 3);
    for (const std::int64_t at : {first, kEntries - 1}) indices.slice(0, at, at + 1).fill(9);
    EXPECT_TRUE(RenormTester(context_, weight_, indices, 1)
                    .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                      {"indices[" + std::to_string(first) + "]", "9"}));
  }
}

TEST_P(Renorm, IndicesAreCheckedAgainstAnEmptyTable) {
  for (const Shape& shape : {Shape{0, 3}, Shape{1, 0}}) {
    EXPECT_TRUE(
        renorm({f32, shape}, {1}, 1).refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"indices[0]"}));
  }
}

TEST_P(Renorm, RefusesLimitsAndNormsThatMeanNothing) {
  for (const double max_norm : {-1.0, -kInf, kNaN}) {
    EXPECT_TRUE(renorm(weight_, {0}, max_norm).refuses(SYLVITE_INVALID_ARGUMENT, {"max_norm"}));
  }
  for (const double p : {0.0, -2.0, -kInf, kNaN}) {
    EXPECT_TRUE(renorm(weight_, {0}, 1, p).refuses(SYLVITE_INVALID_ARGUMENT, {"norm_type"}));
  }
}

TEST_P(Renorm, RefusesTensorsThatDoNotFit) {
  const auto with_indices = [&](const Tensor& indices) {
    return RenormTester(context_, weight_, indices, 1);
  };
  EXPECT_TRUE(renorm({f32, {4}}, {0}, 1).refuses(SYLVITE_INVALID_ARGUMENT, {"weight"}));
  EXPECT_TRUE(renorm({u8, {4, 12}}, {0}, 1).refuses(SYLVITE_UNSUPPORTED, {"weight", "uint8"}));
  EXPECT_TRUE(with_indices({f32, {2}}).refuses(SYLVITE_UNSUPPORTED, {"indices", "f32"}));
  EXPECT_TRUE(with_indices({i64, {}}).refuses(SYLVITE_INVALID_ARGUMENT, {"indices"}));
  EXPECT_TRUE(with_indices({i64, {2, 2, 2}}).refuses(SYLVITE_INVALID_ARGUMENT, {"indices"}));
  EXPECT_TRUE(
      renorm(weight_, {0}, 1).window(6, 9).refuses(SYLVITE_INVALID_ARGUMENT, {"first_row is 6"}));
}

TEST_P(Renorm, RefusesATableThatOverlapsItselfOrTheIndices) {
  EXPECT_TRUE(renorm(weight_.as_strided({4, 3}, {1, 1}), {0}, 1)
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"weight", "overlaps"}));
  const Tensor zeros = Tensor(f32, {4, 3}).fill(0);
  EXPECT_TRUE(RenormTester(context_, zeros, zeros.as_vector_of(i32), 1)
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"weight", "overlaps", "indices"}));
}

TEST(SymbolicShape, PassesThroughRenorm) {
  sylvite_shape out = {};
  ASSERT_TRUE(succeeded(sylvite_embedding_renorm_shape(
      ShapeOnly(f16, {kP, kQ}), ShapeOnly(i32, {kR, kS}), 1, 2, &out, nullptr)));
  EXPECT_EQ(sizes_of(out), (Shape{kP, kQ}));
}

}  // namespace
}  // namespace sylvite_test
