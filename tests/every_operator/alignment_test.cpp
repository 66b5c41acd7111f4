// Tensors whose sizes and strides suit vector loads, but whose first element does not.
#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/embedding_renorm_tester.h"
#include "support/fixture.h"

namespace sylvite_test {
namespace {

using Alignment = BackendTest;
SYLVITE_ON_BACKENDS(Alignment, kMatmulBackends);

constexpr std::int64_t kSize = 64;

// Dense, and `shift` elements past an aligned address.
Tensor square(Dtype dtype, std::int64_t shift) {
  const Tensor flat(dtype, {shift + kSize * kSize}, Layout::row_major, Fence::before);
  return flat.slice(0, shift, flat.size()).as_strided({kSize, kSize}, {kSize, 1});
}

TEST_P(Alignment, ToTheElementIsEnough) {
  const Tensor indices = random_.integers({i32, {kSize, 5}}, 0, kSize - 1);
  for (const Dtype dtype : kFloatTypes) {
    for (const auto& [input_shift, out_shift] : {std::pair{1, 0}, {0, 1}, {2, 2}}) {
      const Tensor input = random_.small_integers(square(dtype, input_shift));
      const auto matches = [&, shift = out_shift](OperatorTester&& tester) {
        return tester.into(square(dtype, shift)).matches_reference();
      };
      EXPECT_TRUE(matches(embedding_bag(input, indices, std::nullopt)));
      EXPECT_TRUE(matches(BagBackwardTester(context_, input, {input, indices})));
      EXPECT_TRUE(matches(BagTablesTester(
          context_, {embedding_bag(input.slice(1, 0, 48), indices, std::nullopt),
                     embedding_bag(input.slice(1, 48, kSize), indices, std::nullopt)})));
      EXPECT_TRUE(matches(RenormTester(context_, input, indices, 1)));
      EXPECT_TRUE(matches(logcumsumexp(input, 0)));
      EXPECT_TRUE(matches(logcumsumexp(input, 1)));
      EXPECT_TRUE(matches(matmul(input, input)));
    }
  }
}

}  // namespace
}  // namespace sylvite_test
