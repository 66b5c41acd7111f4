// The CPU's ways with products that are not plain tiles: long sums in parts, tiny matrices side by
// side in a vector, a gradient's small terms in batches, and a last panel that moves back.
#include <algorithm>

#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "harness/host_allocator.h"
#include "product/matmul_tester.h"

namespace sylvite_test {
namespace {

class ThinAndTiny : public BackendTest {
 protected:
  // Small integers make a lost or repeated term show, however long the sum.
  MatmulTester product(Dtype dtype, const Shape& a, const Shape& b,
                       Layout layout = Layout::row_major) {
    const Tensor left = random_.small_integers({dtype, a, layout});
    return matmul(left, random_.small_integers({dtype, b, layout}));
  }

  testing::AssertionResult has_the_same_bits_on_any_threads(OperatorTester& tester) {
    const Bytes expected = bits_on(Context(GetParam(), {.threads = 1}), tester);
    for (const int threads : {2, 7}) {
      if (bits_on(Context(GetParam(), {.threads = threads}), tester) == expected) continue;
      return testing::AssertionFailure() << threads << " threads differ in " << tester.describe();
    }
    return testing::AssertionSuccess();
  }
};
SYLVITE_ON_BACKENDS(ThinAndTiny, kCpuMatmulBackends);

TEST_P(ThinAndTiny, LongSumsInEveryTransposeAndType) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Sizes sizes : {Sizes{1, 1, 150001}, {1, 8, 40003}, {2, 3, 30011}, {9, 21, 3001}}) {
      const auto of_type = [&](const Shape& a, const Shape& b) { return product(dtype, a, b); };
      EXPECT_TRUE(check_every_transpose(sizes, of_type));
    }
  }
}

TEST_P(ThinAndTiny, PartsOfALongSumReachAnyOutput) {
  for (const Layout layout : kLayouts) {
    auto tester = product(bf16, {2, 3, 20000}, {20000, 5});
    EXPECT_TRUE(tester.out_layout(layout).matches_reference());
    EXPECT_TRUE(tester.out_dtype(f32).matches_reference());
  }
}

TEST_P(ThinAndTiny, ALongSumUsesTheThreadsAndKeepsItsBits) {
  auto tester = matmul(random_.reals({f32, {2000000}}), random_.reals({f32, {2000000}}));
  EXPECT_TRUE(has_the_same_bits_on_any_threads(tester));

  int most_tasks = 0;
  const auto counting = [](void* most, std::int32_t count, void (*task)(void*, std::int32_t),
                           void* work) {
    *static_cast<int*>(most) = std::max(*static_cast<int*>(most), count);
    last_task_first(nullptr, count, task, work);
  };
  bits_on(Context(GetParam(),
                  {.threads = 4, .parallel_for = counting, .parallel_for_state = &most_tasks}),
          tester);
  EXPECT_EQ(most_tasks, 4);
}

TEST_P(ThinAndTiny, BatchesOfTinyMatricesInEveryLayoutAndType) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      for (const auto& [a, b] : {std::pair<Shape, Shape>{{203, 1, 3}, {203, 3, 1}},
                                 {{5, 67, 3, 3}, {67, 3, 2}},
                                 {{3, 2}, {130, 2, 3}},
                                 {{501, 2}, {2, 3}}}) {
        EXPECT_TRUE(product(dtype, a, b, layout).out_layout(layout).matches_reference());
      }
    }
    EXPECT_TRUE(product(dtype, {400, 3, 3}, {400, 3, 1})
                    .out_dtype(accumulator_of(dtype))
                    .matches_reference());
    EXPECT_EQ(context_.last_kernel_has("batched"),
              kOnArm || GetParam().isa != SYLVITE_ISA_BASELINE);
  }
  auto tester = matmul(random_.reals({f32, {30011, 3, 3}}), random_.reals({f32, {30011, 3, 1}}));
  EXPECT_TRUE(has_the_same_bits_on_any_threads(tester));
}

TEST_P(ThinAndTiny, AGradientOfManySmallTerms) {
  for (const Dtype dtype : {bf16, f32, f64}) {
    for (const std::int64_t batch : {9, 700}) {
      for (const MatmulOperand operand : {&MatmulArguments::a, &MatmulArguments::b}) {
        auto tester = product(dtype, {2, 24}, {batch, 24, 16});
        EXPECT_TRUE(tester.gradient_of(operand, random_.small_integers({dtype, {batch, 2, 16}}))
                        .matches_reference());
      }
    }
  }
  auto tester = matmul(random_.reals({f32, {64}}), random_.reals({f32, {1500, 64, 16}}));
  EXPECT_TRUE(has_the_same_bits_on_any_threads(
      tester.gradient_of(&MatmulArguments::a, random_.reals({f32, {1500, 16}}))));
}

TEST_P(ThinAndTiny, TheScratchOfManySmallTermsIsBounded) {
  const auto scratch_for = [&](std::int64_t batch) {
    HostAllocator allocator(GetParam().device);
    auto tester = product(f32, {16}, {batch, 16, 8});
    tester.gradient_of(&MatmulArguments::a, Tensor(f32, {batch, 8}).fill(1));
    EXPECT_TRUE(succeeded(tester.on(Context(GetParam(), allocator.options())).run()));
    tester.on({});
    return allocator.peak_bytes();
  };
  EXPECT_LE(scratch_for(40000), std::size_t{128} << 10);
}

TEST_P(ThinAndTiny, GradientsOfASum) {
  for (const MatmulOperand operand : {&MatmulArguments::a, &MatmulArguments::b}) {
    const Tensor expanded = Tensor::strided(f32, {3, 33, 46}, {0, 0, 0}).fill(2);
    EXPECT_TRUE(
        product(f32, {3, 33, 60}, {60, 46}).gradient_of(operand, expanded).matches_reference());
  }
}

// With k in one slice the last panel overlaps the one before, and with more it must not.
TEST_P(ThinAndTiny, EveryRaggedLastPanel) {
  for (const Dtype dtype : {bf16, f32, f64}) {
    for (std::int64_t n = 9; n <= 100; n += 3) {
      ASSERT_TRUE(product(dtype, {n % 2 == 0 ? 90 : 2, 40}, {40, n}).matches_reference());
    }
    for (const std::int64_t n : {17, 71, 150}) {
      auto tester = matmul(random_.reals({dtype, {200, 900}}), random_.reals({dtype, {900, n}}));
      EXPECT_TRUE(has_the_same_bits_on_any_threads(tester));
      EXPECT_TRUE(product(dtype, {110, 800}, {800, n}).matches_reference());
    }
  }
}

TEST_P(ThinAndTiny, TheLayoutOfAWeightsGradient) {
  for (const Dtype dtype : {f16, bf16, i8}) {
    const Tensor x = random_.small_integers({dtype, {301, 70}});
    EXPECT_TRUE(matmul(x, x).transpose_a().matches_reference());
  }
}

}  // namespace
}  // namespace sylvite_test
