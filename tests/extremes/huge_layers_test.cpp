// linear, the norms and update_rows, with offsets past 32 bits.
#include "harness/fixture.h"
#include "linear/linear_tester.h"
#include "rows/layer_norm_tester.h"
#include "rows/softmax_tester.h"
#include "rows/update_rows_tester.h"

namespace sylvite_test {
namespace {

constexpr std::int64_t kFarApart = (std::int64_t{1} << 31) + 8;
const Shape kSquare = {3, 3};

class HugeLayers : public BackendTest {
 protected:
  // Calls `check` with a maker of square tensors: far apart in either dimension, and then with rows
  // whose stride fits 32 bits although their offsets do not.
  void for_each_spread(const std::function<void(const std::function<Tensor()>&)>& check) {
    for (const Strides& strides : {Strides{kFarApart, 1}, {1, kFarApart}, {(1 << 30) + 8, 1}}) {
      SCOPED_TRACE(testing::PrintToString(strides));
      check([&] { return random_.small_integers(Tensor::strided(f16, kSquare, strides)); });
    }
  }
  Tensor dense() { return random_.small_integers({f16, kSquare}); }
};
SYLVITE_ON_BACKENDS(HugeLayers, kKernelBackends);

TEST_P(HugeLayers, Linear) {
  for_each_spread([&](const auto& far) {
    const auto layer = [&](const Tensor& input, const Tensor& weight) {
      return LinearTester(context_, input, weight).activation(SYLVITE_ACTIVATION_RELU);
    };
    EXPECT_TRUE(layer(far(), dense()).into(far()).matches_reference());
    EXPECT_TRUE(layer(dense(), far()).residual(far()).matches_reference());
    if (is_cuda(GetParam().device)) return;
    EXPECT_TRUE(
        layer(far(), far()).packed_as(SYLVITE_WEIGHT_FLOAT).into(far()).matches_reference());
  });
}

TEST_P(HugeLayers, Norms) {
  for_each_spread([&](const auto& far) {
    EXPECT_TRUE(LayerNormTester(context_, far()).into(far()).matches_reference());
    EXPECT_TRUE(LayerNormTester(context_, dense(), {.residual = far()}).matches_reference());
    EXPECT_TRUE(SoftmaxTester(context_, far()).into(far()).matches_reference());
  });
}

TEST_P(HugeLayers, UpdateRowsFromValuesThatAreFarApart) {
  for_each_spread([&](const auto& far) {
    EXPECT_TRUE(UpdateTester(context_, dense(), Tensor::vector(i32, {2, 0, 1}), far(), 0.5)
                    .matches_reference());
  });
}

TEST_P(HugeLayers, UpdateRowsPastTwoBillionElements) {
  const auto far = [&] {
    return random_.reals(Tensor::strided(f32, kSquare, {(1 << 30) + 8, 1}), 0.5, 1);
  };
  EXPECT_TRUE(UpdateTester(context_, far(), Tensor::vector(i32, {2, 1}),
                           random_.reals({f32, {2, 3}}), 0.5, {.rule = SYLVITE_UPDATE_ADAGRAD},
                           {.squares = far()})
                  .matches_reference());
}

}  // namespace
}  // namespace sylvite_test
