// Each operator against its reference, over random types, shapes, strides, options and values.
#include "support/fixture.h"
#include "support/random_calls.h"
#include "support/wild_calls.h"

namespace sylvite_test {
namespace {

class Property : public BackendTest {
 protected:
  void expect_of(int seeds, testing::AssertionResult (RandomCall::*call)(), double spoil_rate = 0) {
    expect_for_seeds(seeds, [&] { return (RandomCall(context_, random_, spoil_rate).*call)(); });
  }
};
SYLVITE_ON_BACKENDS(Property, kKernelBackends);

TEST_P(Property, AnyLookup) { expect_of(1000, &RandomCall::lookup); }
TEST_P(Property, AnyTables) { expect_of(80, &RandomCall::tables); }
TEST_P(Property, AnyBagGradients) { expect_of(200, &RandomCall::bag_gradients); }
TEST_P(Property, AnyRenorm) { expect_of(200, &RandomCall::renorm); }
TEST_P(Property, AnyPacking) { expect_of(100, &RandomCall::pack); }
TEST_P(Property, AnyUnpacking) { expect_of(100, &RandomCall::unpack); }
TEST_P(Property, AnyScan) { expect_of(800, &RandomCall::scan); }
TEST_P(Property, AnyComplexScan) { expect_of(150, &RandomCall::complex_scan); }
TEST_P(Property, AnyScanGradient) { expect_of(200, &RandomCall::scan_gradient); }
TEST_P(Property, AnySpoiledCall) { expect_of(400, &RandomCall::any_operator, 0.05); }

using MatmulProperty = Property;
SYLVITE_ON_BACKENDS(MatmulProperty, kMatmulBackends);

TEST_P(MatmulProperty, AnyProduct) { expect_of(1000, &RandomCall::product); }
TEST_P(MatmulProperty, AnyInt8Product) { expect_of(100, &RandomCall::int8_product); }
TEST_P(MatmulProperty, AnyGradient) { expect_of(100, &RandomCall::product_gradient); }

TEST(WildCall, AgreesWithItsShapeFunction) {
  for (int seed = 0; seed < 20000; ++seed) {
    Random random(seed);
    ASSERT_TRUE(wild_call_agrees_with_its_shape_function(random)) << "with seed " << seed;
  }
}

}  // namespace
}  // namespace sylvite_test
