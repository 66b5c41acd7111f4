// The activations alone, through a product with 1, which is exact.
#include <algorithm>

#include "harness/failure.h"
#include "harness/fixture.h"
#include "linear/linear_tester.h"

namespace sylvite_test {
namespace {

class Activation : public BackendTest {
 protected:
  void expect_within_four_ulps(Dtype dtype, const Values& arguments) {
    const Tensor weight = Tensor(dtype, {std::ssize(arguments), 1}).assign(arguments);
    for (int which = SYLVITE_ACTIVATION_RELU; which <= SYLVITE_ACTIVATION_SIGMOID; ++which) {
      Expected expected{{weight.size()}};
      for (const double x : weight.values()) {
        const Wide y = activated(which, x);
        const double size = std::max(static_cast<double>(std::abs(y)), 1.0);
        expected.elements.push_back({y, 4 * ulp(dtype, size)});
      }
      LinearTester tester(context_, Tensor::vector(dtype, {1}), weight);
      ASSERT_TRUE(succeeded(tester.activation(which).run()));
      check_matches("activation " + std::to_string(which), tester.result(), expected);
    }
  }
};
SYLVITE_ON_BACKENDS(Activation, kKernelBackends);

TEST_P(Activation, IsAccurateWhereItBends) {
  const std::int64_t count = on_simulated_device() ? 2000 : 100'000;
  for (const Dtype dtype : {f32, f64}) {
    expect_within_four_ulps(dtype, random_.reals({dtype, {count}}, -3, 3).values());
    expect_within_four_ulps(dtype, random_.reals({dtype, {count}}, -45, 45).values());
  }
}

TEST_P(Activation, IsAccurateAtEverySizeAndKeepsNaN) {
  for (const Dtype dtype : {f32, f64}) {
    Values arguments = {0, kNaN, kInf, -kInf, largest(dtype), -largest(dtype)};
    for (double x = smallest_normal(dtype); x < largest(dtype) / 2; x *= 1.9) {
      arguments.insert(arguments.end(), {x, -x});
    }
    expect_within_four_ulps(dtype, arguments);
  }
}

}  // namespace
}  // namespace sylvite_test
