// Products of int8 matrices, which are exact in int32.
#include "harness/fixture.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

class Int8Matmul : public BackendTest {
 protected:
  Tensor any_bytes(const Tensor& tensor) { return random_.integers(tensor, -128, 127); }

  MatmulTester product(const Shape& a, const Shape& b, Layout a_layout = Layout::row_major,
                       Layout b_layout = Layout::row_major) {
    const Tensor left = any_bytes({i8, a, a_layout});
    return matmul(left, any_bytes({i8, b, b_layout}));
  }

  testing::AssertionResult every_transpose_matches(const Sizes& sizes) {
    return check_every_transpose(sizes,
                                 [&](const Shape& a, const Shape& b) { return product(a, b); });
  }
};
SYLVITE_ON_BACKENDS(Int8Matmul, kMatmulBackends);

TEST_P(Int8Matmul, SumDoesNotWrap) {
  const Tensor ones = Tensor(i8, {300}).fill(1);
  auto tester = matmul(ones, ones);
  EXPECT_TRUE(tester.gives({300}));
  EXPECT_EQ(tester.result().dtype(), i32);
}

// Instructions that add pairs of products saturate on these, or take one operand as unsigned.
TEST_P(Int8Matmul, ExtremeValues) {
  for (const auto& [m, n, k] : {Sizes{12, 36, 64}, {7, 19, 67}, {1, 19, 67}, {7, 1, 67}}) {
    for (const double a : {-128, 127}) {
      for (const double b : {-128, -1, 127}) {
        const Tensor left = Tensor(i8, {m, k}).fill(a);
        const Values sums(m * n, a * b * static_cast<double>(k));
        EXPECT_TRUE(matmul(left, Tensor(i8, {k, n}).fill(b)).gives(sums));
        EXPECT_TRUE(matmul(left, Tensor(i8, {n, k}).fill(b)).transpose_b().gives(sums));
      }
    }
  }
}

// The sums are odd and far above 2^24, or close to 2^31, so f32 would not hold them.
TEST_P(Int8Matmul, GreatestDepthIsExact) {
  constexpr std::int64_t kDepth = 131071;
  Tensor extremes = Tensor(i8, {2, kDepth}).fill(-128);
  extremes.slice(0, 1, 2).fill(127);
  constexpr double kMixed = -128 * 127 * kDepth;
  EXPECT_TRUE(matmul(extremes, extremes)
                  .transpose_b()
                  .gives({128 * 128 * kDepth, kMixed, kMixed, 127 * 127 * kDepth}));
}

TEST_P(Int8Matmul, ZeroDepthWritesZeros) {
  for (const Layout layout : kLayouts) {
    EXPECT_TRUE(product({2, 2, 0}, {2, 0, 2}).out_layout(layout).gives(Values(8, 0)));
  }
  EXPECT_TRUE(product({0, 2, 3}, {1, 3, 4}).gives({}));
}

TEST_P(Int8Matmul, EveryRemainderOfATile) {
  for (std::int64_t size = 0; size <= 70; ++size) {
    if (!is_sampled(5)) continue;
    ASSERT_TRUE(every_transpose_matches({size, 36, 8}));
    ASSERT_TRUE(every_transpose_matches({12, size, 5}));
    ASSERT_TRUE(every_transpose_matches({7, 20, size}));
  }
}

TEST_P(Int8Matmul, SizesBeyondOneBlock) {
  for (const Sizes& sizes : {Sizes{1031, 37, 19},
                             {19, 1031, 37},
                             {7, 17, 5001},
                             {8, 68, 2052},
                             {1, 130, 2051},
                             {130, 1, 2051},
                             {1, 1, 20001},
                             {257, 263, 1}}) {
    if (!is_sampled(3)) continue;
    EXPECT_TRUE(every_transpose_matches(sizes));
  }
}

TEST_P(Int8Matmul, BroadcastsAndVectors) {
  for (const std::int64_t k : {7, 8}) {
    const std::vector<Shape> lefts = {{k}, {4, k}, {6, 4, k}, {5, 1, 4, k}, {5, 6, 4, k}};
    const std::vector<Shape> rights = {{k}, {20, k}, {6, 20, k}, {5, 1, 20, k}, {1, 1, 20, k}};
    for (const Shape& a : lefts) {
      for (const Shape& b : rights) {
        if (!is_sampled(2)) continue;
        ASSERT_TRUE(product(a, b).transpose_b().matches_reference());
      }
    }
  }
}

TEST_P(Int8Matmul, EveryLayoutOfOperandsAndOutput) {
  for (const Layout a : kLayouts) {
    for (const Layout b : kLayouts) {
      auto tester = product({2, 12, 8}, {2, 8, 36}, a, b);
      for (const Layout out : kLayouts) {
        if (!is_sampled(5)) continue;
        ASSERT_TRUE(tester.out_layout(out, Fence::before).matches_reference());
      }
    }
  }
}

TEST_P(Int8Matmul, OperandsAtAnyAddress) {
  const auto square = [&](std::int64_t shift) {
    const Tensor flat(i8, {shift + 1024}, Layout::row_major, Fence::before);
    return any_bytes(flat.slice(0, shift, flat.size()).as_strided({32, 32}, {32, 1}));
  };
  for (const auto& [a, b] : {std::pair{1, 0}, {0, 1}, {2, 2}, {4, 3}}) {
    const Tensor left = square(a);
    auto tester = matmul(left, square(b));
    EXPECT_TRUE(tester.matches_reference());
    EXPECT_TRUE(tester.transpose_b().matches_reference());
  }
}

TEST_P(Int8Matmul, AnyStrides) {
  expect_for_seeds(200, [&] {
    const std::int64_t unit = random_.pick(Shape{1, 4});
    const Shape sizes = {random_.size(4), unit * random_.size(20), unit * random_.size(20),
                         unit * random_.size(40)};
    const Tensor a = any_bytes(random_.input(i8, {sizes[0], sizes[1], sizes[3]}));
    auto tester = matmul(a, any_bytes(random_.input(i8, {sizes[0], sizes[3], sizes[2]})));
    return tester.into(random_.output(i32, tester.inferred_shape())).matches_reference();
  });
}

TEST_P(Int8Matmul, RefusesOutputThatIsNotInt32) {
  for (const Dtype out : {i8, i64, f32}) {
    EXPECT_TRUE(product({2, 3}, {3, 4})
                    .out_dtype(out)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", name_of(out), "int32"}));
  }
}

TEST_P(Int8Matmul, RefusesOtherOperands) {
  EXPECT_TRUE(matmul({u8, {2, 2}}, {u8, {2, 2}}).refuses(SYLVITE_UNSUPPORTED, {"a", "uint8"}));
  EXPECT_TRUE(
      matmul({i8, {2, 2}}, {f32, {2, 2}}).refuses(SYLVITE_INVALID_ARGUMENT, {"b", "int8", "f32"}));
}

}  // namespace
}  // namespace sylvite_test
