// What matmul computes, and what it refuses.
#include "harness/fixture.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

class Matmul : public BackendTest {
 protected:
  // Of small integers, so that the result must be exact.
  MatmulTester product(Dtype dtype, const Shape& a, const Shape& b,
                       Layout a_layout = Layout::row_major, Layout b_layout = Layout::row_major) {
    const Tensor left = random_.small_integers({dtype, a, a_layout});
    return matmul(left, random_.small_integers({dtype, b, b_layout}));
  }

  testing::AssertionResult every_transpose_matches(Dtype dtype, const Sizes& sizes) {
    return check_every_transpose(
        sizes, [&](const Shape& a, const Shape& b) { return product(dtype, a, b); });
  }
};
SYLVITE_ON_BACKENDS(Matmul, kMatmulBackends);

TEST_P(Matmul, SharedTransposedWeight) {
  EXPECT_TRUE(product(f32, {4, 128, 768}, {1, 768, 768}).transpose_b().matches_reference());
}

// A square b would hide a wrong transpose.
TEST_P(Matmul, SharedTransposedWeightThatIsNotSquare) {
  for (const Dtype dtype : kFloatTypes) {
    auto tester = product(dtype, {4, 5, 7}, {1, 3, 7}).transpose_b();
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_EQ(tester.result().shape(), (Shape{4, 5, 3}));
  }
}

TEST_P(Matmul, SharedLeftOperand) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor a = Tensor(dtype, {2, 2}).assign({1, 2, 3, 4});
    const Tensor b = Tensor(dtype, {3, 2, 2}).assign({1, 0, 0, 1, 2, 0, 0, 2, 0, 1, 1, 0});
    EXPECT_TRUE(matmul(a, b).gives({1, 2, 3, 4, 2, 4, 6, 8, 2, 1, 4, 3}));
  }
}

TEST_P(Matmul, EveryKindOfBroadcast) {
  const std::vector<Shape> batches = {{},        {1},       {4},       {3, 1},    {3, 4},
                                      {2, 1, 1}, {2, 1, 4}, {2, 3, 1}, {2, 3, 4}, {1, 1, 1}};
  for (Shape a : batches) {
    a.insert(a.end(), {5, 7});
    for (Shape b : batches) {
      b.insert(b.end(), {7, 19});
      for (const Layout layout : kLayouts) {
        if (!is_sampled(5)) continue;
        ASSERT_TRUE(product(f32, a, b, layout).matches_reference());
        ASSERT_TRUE(product(f16, a, b).out_layout(layout).matches_reference());
      }
    }
  }
}

TEST_P(Matmul, BroadcastOnBothSidesAtTheHighestRank) {
  EXPECT_TRUE(product(f32, {2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 3},
                      {1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 3, 2})
                  .matches_reference());
}

TEST_P(Matmul, BroadcastOfRowVectorsOverABatchOfMatrices) {
  EXPECT_TRUE(product(f32, {64, 16, 1, 100}, {16, 100, 100}).matches_reference());
}

TEST_P(Matmul, OneDimensionalOperandsAreVectors) {
  EXPECT_TRUE(matmul(Tensor::vector(f32, {1, 2, 3}), Tensor::vector(f32, {4, 5, 6})).gives({32}));
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t k : {0, 1, 7, 100}) {
      EXPECT_TRUE(product(dtype, {k}, {k}).matches_reference());
      EXPECT_TRUE(product(dtype, {k}, {k, 33}).matches_reference());
      EXPECT_TRUE(product(dtype, {k}, {2, 3, k, 33}).matches_reference());
      EXPECT_TRUE(product(dtype, {33, k}, {k}).matches_reference());
      EXPECT_TRUE(product(dtype, {2, 3, 33, k}, {k}).matches_reference());
    }
  }
}

TEST_P(Matmul, TransposingAVectorChangesNothing) {
  EXPECT_TRUE(product(f32, {5}, {3, 5}).transpose_a().transpose_b().matches_reference());
  EXPECT_TRUE(product(f32, {5, 3}, {5}).transpose_a().transpose_b().matches_reference());
}

TEST_P(Matmul, ZeroDepthWritesZeros) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      EXPECT_TRUE(product(dtype, {2, 2, 0}, {2, 0, 2}).out_layout(layout).gives(Values(8, 0)));
    }
  }
}

TEST_P(Matmul, EmptyBatchAgainstOneIsEmpty) {
  auto tester = product(f32, {0, 2, 3}, {1, 3, 4});
  EXPECT_TRUE(tester.matches_reference());
  EXPECT_EQ(tester.result().shape(), (Shape{0, 2, 4}));
  EXPECT_TRUE(product(f32, {1, 2, 3}, {0, 3, 4}).gives({}));
}

TEST_P(Matmul, BatchBeyondSixteenBits) {
  EXPECT_TRUE(matmul(Tensor(f32, {65537, 2, 2}).fill(1), Tensor(f32, {65537, 2, 1}).fill(1))
                  .gives(Values(std::size_t{65537} * 2, 2)));
}

TEST_P(Matmul, StrideOfASizeOneDimensionMeansNothing) {
  const Tensor a =
      Tensor::strided(f32, {2, 1, 2, 2}, {4, 999, 2, 1}).assign({1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_TRUE(matmul(a, a).gives({7, 10, 15, 22, 67, 78, 91, 106}));
}

TEST_P(Matmul, ZeroStridesRepeatElements) {
  const auto repeating = [&](const Strides& strides) {
    return random_.small_integers(Tensor::strided(f32, {3, 20, 20}, strides));
  };
  const std::vector<Strides> patterns = {
      {0, 20, 1}, {20, 0, 1}, {20, 1, 0}, {0, 0, 0}, {400, 20, 1}};
  for (const Strides& a : patterns) {
    const Tensor left = repeating(a);
    for (const Strides& b : patterns) EXPECT_TRUE(matmul(left, repeating(b)).matches_reference());
  }
}

TEST_P(Matmul, EveryRemainderOfATile) {
  for (const Dtype dtype : kFloatTypes) {
    for (std::int64_t size = 0; size <= 70; ++size) {
      if (!is_sampled(3)) continue;
      ASSERT_TRUE(every_transpose_matches(dtype, {size, 35, 5}));
      ASSERT_TRUE(every_transpose_matches(dtype, {13, size, 5}));
      ASSERT_TRUE(every_transpose_matches(dtype, {7, 17, size}));
    }
  }
}

TEST_P(Matmul, EveryTinyShape) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t m : {0, 1, 2, 3}) {
      for (const std::int64_t n : {0, 1, 2, 3}) {
        for (const std::int64_t k : {0, 1, 2, 3}) {
          ASSERT_TRUE(every_transpose_matches(dtype, {m, n, k}));
        }
      }
    }
  }
}

TEST_P(Matmul, SizesBeyondOneBlock) {
  const std::vector<Sizes> cases = {{1031, 37, 19}, {19, 1031, 37}, {19, 67, 1031}, {7, 17, 5000},
                                    {1, 130, 2051}, {130, 1, 2051}, {1, 1, 20001},  {2, 2100, 33},
                                    {4200, 3, 9},   {257, 263, 1}};
  for (const Dtype dtype : kFloatTypes) {
    for (const Sizes& sizes : cases) {
      if (!is_sampled(3)) continue;
      EXPECT_TRUE(every_transpose_matches(dtype, sizes));
    }
  }
}

TEST_P(Matmul, EveryLayoutOfOperandsAndOutput) {
  for (const Dtype dtype : {bf16, f32}) {
    for (const Layout a : kLayouts) {
      for (const Layout b : kLayouts) {
        auto tester = product(dtype, {2, 13, 9}, {2, 9, 35}, a, b);
        for (const Layout out : kLayouts) {
          ASSERT_TRUE(tester.out_layout(out, Fence::before).matches_reference());
        }
      }
    }
  }
}

TEST_P(Matmul, PartialSumsOfHalfTypesStayInF32) {
  for (const Dtype dtype : kHalfTypes) {
    // The sums climb far past what 16 bits hold exactly, and come back down.
    Tensor a = random_.integers({dtype, {9, 6000}}, 20, 60);
    random_.integers(a.slice(1, 3000, 6000), -60, -20);
    auto tester = matmul(a, Tensor(dtype, {6000, 21}).fill(1));
    for (const Layout layout : {Layout::row_major, Layout::every_other}) {
      EXPECT_TRUE(tester.out_layout(layout).out_dtype(dtype).matches_reference());
      EXPECT_TRUE(tester.out_dtype(f32).matches_reference());
    }
  }
}

TEST_P(Matmul, OperandsKeepTheirLastBit) {
  for (const Dtype dtype : kFloatTypes) {
    const double just_over_one = 1 + ulp(dtype, 1);
    Tensor identity = Tensor(dtype, {40, 40}).fill(0);
    identity.as_strided({40}, {41}).fill(1);
    const Tensor full = Tensor(dtype, {40, 40}).fill(just_over_one);
    EXPECT_TRUE(matmul(full, identity).gives(full.values()));
    EXPECT_TRUE(matmul(identity, full).gives(full.values()));
  }
}

TEST_P(Matmul, ZeroTimesInfinityIsNaN) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int64_t size : {1, 21}) {
      const Tensor zeros = Tensor(dtype, {size, size}).fill(0);
      const Tensor infinities = Tensor(dtype, {size, size}).fill(kInf);
      EXPECT_TRUE(matmul(zeros, infinities).gives(Values(size * size, kNaN)));
      EXPECT_TRUE(matmul(infinities, zeros).gives(Values(size * size, kNaN)));
    }
  }
}

// A kernel that pads its tiles with zeros, or reads an element twice, would turn these into NaN.
TEST_P(Matmul, InfinityStaysInfinity) {
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [m, n, k] : {Sizes{7, 19, 21}, {1, 19, 21}, {7, 1, 21}, {1, 1, 37}}) {
      auto tester = matmul(Tensor(dtype, {m, k}).fill(kInf), Tensor(dtype, {k, n}).fill(kInf));
      EXPECT_TRUE(tester.gives(Values(m * n, kInf)));
    }
  }
}

// A kernel that sums pairs along an odd depth must not complete the last with the next row's entry.
TEST_P(Matmul, NaNStaysInItsRowAndColumn) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Sizes& sizes : {Sizes{7, 19, 1}, {7, 19, 33}, {2, 70, 5}}) {
      EXPECT_TRUE(check_every_transpose(sizes, [&](const Shape& a, const Shape& b) {
        const auto with_nan = [&](const Shape& shape) {
          const Tensor operand = random_.small_integers({dtype, shape});
          operand.slice(0, shape[0] - 1, shape[0]).slice(1, 0, 1).fill(kNaN);
          return operand;
        };
        const Tensor left = with_nan(a);
        return matmul(left, with_nan(b));
      }));
    }
  }
}

TEST_P(Matmul, RefusesScalars) {
  EXPECT_TRUE(product(f32, {}, {3}).refuses(SYLVITE_INVALID_ARGUMENT, {"a"}));
  EXPECT_TRUE(product(f32, {3}, {}).refuses(SYLVITE_INVALID_ARGUMENT, {"b"}));
}

TEST_P(Matmul, RefusesDepthsThatDiffer) {
  EXPECT_TRUE(product(f32, {2, 3}, {5, 4}).refuses(SYLVITE_INVALID_ARGUMENT, {"3", "5"}));
  EXPECT_TRUE(product(f32, {3}, {5}).refuses(SYLVITE_INVALID_ARGUMENT, {"3", "5"}));
  EXPECT_TRUE(product(f32, {2, 1}, {5, 4}).refuses(SYLVITE_INVALID_ARGUMENT, {"1", "5"}));
  EXPECT_TRUE(product(f32, {0, 3}, {5, 4}).refuses(SYLVITE_INVALID_ARGUMENT, {"3", "5"}));
  EXPECT_TRUE(
      product(f32, {2, 3}, {3, 4}).transpose_b().refuses(SYLVITE_INVALID_ARGUMENT, {"3", "4"}));
}

TEST_P(Matmul, RefusesBatchesThatDoNotBroadcast) {
  EXPECT_TRUE(product(f32, {5, 2, 3}, {6, 3, 4}).refuses(SYLVITE_INVALID_ARGUMENT, {"5", "6"}));
  EXPECT_TRUE(product(f32, {0, 2, 3}, {2, 3, 4}).refuses(SYLVITE_INVALID_ARGUMENT, {"0", "2"}));
}

TEST_P(Matmul, RefusesOperandsOfDifferentTypes) {
  EXPECT_TRUE(matmul({f16, {2, 2}}, {bf16, {2, 2}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"b", "f16", "bf16"}));
}

TEST_P(Matmul, RefusesWideIntegersAndComplexNumbers) {
  for (const Dtype dtype : {i32, i64, c64}) {
    EXPECT_TRUE(product(dtype, {2, 2}, {2, 2}).refuses(SYLVITE_UNSUPPORTED, {"a", name_of(dtype)}));
  }
}

TEST_P(Matmul, RefusesOutputThatDoesNotFit) {
  auto tester = product(f32, {2, 3}, {3, 4});
  EXPECT_TRUE(tester.into({f32, {2, 5}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "5"}));
  EXPECT_TRUE(tester.into({f32, {1, 2, 4}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out"}));
  for (const auto& [operands, out] :
       {std::pair{f32, f16}, {f32, f64}, {f64, f32}, {f16, bf16}, {f32, i32}}) {
    EXPECT_TRUE(product(operands, {2, 3}, {3, 4})
                    .out_dtype(out)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", name_of(out)}));
  }
}

}  // namespace
}  // namespace sylvite_test
