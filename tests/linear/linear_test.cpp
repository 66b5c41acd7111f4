// linear with an ordinary weight.
#include "harness/fixture.h"
#include "linear/linear_tester.h"

namespace sylvite_test {
namespace {

class Linear : public BackendTest {
 protected:
  LinearTester linear(const Shape& input, const Shape& weight, Dtype dtype = f32) {
    const Tensor rows = random_.small_integers({dtype, input});
    return {context_, rows, random_.small_integers({dtype, weight})};
  }
};
SYLVITE_ON_BACKENDS(Linear, kMatmulBackends);

TEST_P(Linear, AddsTheBiasBeforeTheActivationAndTheResidualAfter) {
  LinearTester tester(context_, Tensor::vector(f32, {1, 2}),
                      Tensor(f32, {3, 2}).assign({1, 10, -1, -10, 0, 1}));
  EXPECT_TRUE(tester.gives({21, -21, 2}));
  EXPECT_TRUE(tester.bias(Tensor::vector(f32, {100, 1, -3})).gives({121, -20, -1}));
  EXPECT_TRUE(tester.activation(SYLVITE_ACTIVATION_RELU).gives({121, 0, 0}));
  EXPECT_TRUE(tester.residual(Tensor::vector(f32, {1, -2, 3})).gives({122, -2, 3}));
}

// Neither 2049 nor 257 is a number of its type, so any earlier rounding would lose the 1.
TEST_P(Linear, RoundsOnce) {
  for (const auto& [dtype, large] : {std::pair{f16, 2048.0}, {bf16, 256.0}}) {
    for (const std::int64_t size : {2, 48}) {
      Tensor weight = Tensor(dtype, {size, size}).fill(0);
      weight.slice(1, 0, 1).fill(large);
      weight.slice(1, 1, 2).fill(1);
      LinearTester tester(context_, Tensor(dtype, {size, size}).fill(1), weight);
      EXPECT_TRUE(tester.residual(Tensor::vector(dtype, {-large})).gives(Values(size * size, 1)));
    }
  }
}

TEST_P(Linear, EveryTypeWithAndWithoutPackingOnTheWay) {
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [rows, columns, depth] : {std::array{1, 70, 33},
                                               {7, 16, 5},
                                               {8, 15, 40},
                                               {8, 16, 1},
                                               {50, 130, 37},
                                               {9, 20, 600}}) {
      LinearTester tester = linear({rows, depth}, {columns, depth}, dtype);
      tester.bias(random_.small_integers({dtype, {columns}})).activation(SYLVITE_ACTIVATION_RELU);
      EXPECT_TRUE(tester.matches_reference());
    }
  }
}

TEST_P(Linear, EmptySumLeavesTheEpilogue) {
  LinearTester tester = linear({2, 0}, {2, 0});
  EXPECT_TRUE(tester.gives({0, 0, 0, 0}));
  EXPECT_TRUE(tester.activation(SYLVITE_ACTIVATION_SIGMOID).gives(Values(4, 0.5)));
  tester.bias(Tensor::vector(f32, {-1, 2})).activation(SYLVITE_ACTIVATION_RELU);
  EXPECT_TRUE(tester.gives({0, 2, 0, 2}));
}

TEST_P(Linear, RefusesWhatDoesNotFit) {
  constexpr sylvite_status kInvalid = SYLVITE_INVALID_ARGUMENT;
  const auto usual = [&] { return linear({2, 3}, {4, 3}); };
  EXPECT_TRUE(linear({2, 3}, {3, 4}).refuses(kInvalid, {"input", "(2, 3)", "weight", "(3, 4)"}));
  EXPECT_TRUE(linear({}, {4, 3}).refuses(kInvalid, {"input", "0-D"}));
  EXPECT_TRUE(linear({2, 3}, {3}).refuses(kInvalid, {"weight"}));
  EXPECT_TRUE(usual().bias({f32, {3}}).refuses(kInvalid, {"bias", "(3"}));
  EXPECT_TRUE(usual().bias({f64, {4}}).refuses(kInvalid, {"bias", "f64"}));
  EXPECT_TRUE(usual().residual({f32, {3, 4}}).refuses(kInvalid, {"residual", "(3, 4)"}));
  EXPECT_TRUE(usual().residual({f32, {1, 2, 4}}).refuses(kInvalid, {"residual"}));
  EXPECT_TRUE(usual().activation(6).refuses(kInvalid, {"activation", "6"}));
  EXPECT_TRUE(usual().out_dtype(f64).refuses_when_run(kInvalid, {"out", "f64"}));
}

}  // namespace
}  // namespace sylvite_test
