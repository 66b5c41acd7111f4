// The CPU's other ways with long bags and large tables: wide rows are streamed several at a time,
// the gradient of max is scattered, and a dense gradient visits only the rows that are named.
#include "bag/bags.h"
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tester.h"
#include "bag/small_tables.h"
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "harness/host_allocator.h"

namespace sylvite_test {
namespace {

class LongBags : public BackendTest {
 protected:
  EmbeddingBagArguments lookup(const Tensor& table, const Bags& bags, std::int32_t mode) {
    const Tensor indices = random_.integers({i64, {bags.entries}}, 0, table.shape()[0] - 1);
    return {table, indices, bags.offsets(), mode};
  }

  BagBackwardTester backward(const EmbeddingBagArguments& forward,
                             Layout layout = Layout::row_major) {
    const Shape shape = EmbeddingBagTester(context_, forward).inferred_shape();
    const Tensor grad_out = random_.small_integers({forward.weight.dtype(), shape, layout});
    return BagBackwardTester(context_, grad_out, forward).after_forward(layout);
  }
};
SYLVITE_ON_BACKENDS(LongBags, kCpuBackends);

// Overlapping rows make a table that the kernel takes for a large one.
TEST_P(LongBags, WideRowsOfALargeTableInGroupsThatStraddleBags) {
  const Bags bags({37, 0, 3, 8, 64, 1, 29, 90, 13, 150});
  const Context one(GetParam(), {.threads = 1}), five(GetParam(), {.threads = 5});
  for (const Dtype dtype : kFloatTypes) {
    const Tensor table = random_.reals({dtype, {26000}}).as_strided({25000, 531}, {1, 1});
    EmbeddingBagArguments weighted = lookup(table, bags, SYLVITE_BAG_MEAN);
    weighted.per_sample_weights = random_.reals({dtype, {bags.entries}});
    for (const auto& arguments :
         {lookup(table, bags, SYLVITE_BAG_SUM), weighted, lookup(table, bags, SYLVITE_BAG_MAX)}) {
      EmbeddingBagTester tester(context_, arguments);
      EXPECT_TRUE(tester.matches_reference());
      EXPECT_TRUE(bits_on(one, tester) == bits_on(five, tester));
    }
  }
}

TEST_P(LongBags, TheGradientOfMaxInEveryTypeAndLayout) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      const Tensor table = random_.small_integers({dtype, {90, 37}});
      EmbeddingBagArguments forward = lookup(table, Bags({40, 0, 1, 70, 25}), SYLVITE_BAG_MAX);
      forward.padding_idx = 2;
      EXPECT_TRUE(backward(forward, layout)
                      .with_every_gradient(layout)
                      .out_layout(layout)
                      .matches_reference());
      EXPECT_TRUE(context_.last_kernel_has("scatter"));
    }
  }
}

TEST_P(LongBags, MaxIndicesThatNameNoEntryOfTheirBagGiveNothing) {
  Values indices(20, 0);
  indices[5] = 1;
  indices[6] = 3;
  indices[15] = 2;  // In the other bag.
  EmbeddingBagArguments forward{table_of(f32, {1, 2, 3, 4}, 7), Tensor::vector(i64, indices),
                                Tensor::vector(i64, {0, 10}), SYLVITE_BAG_MAX};
  forward.padding_idx = 3;
  const Tensor winners =
      Tensor(i64, {2, 7}).assign({1, 2, 3, 4, -1, 0x1p32, -0x1p63, 1, 1, 1, 1, 1, 1, 1});
  Values gradient(std::size_t{4} * 7);
  gradient[7] = 5;
  BagBackwardTester tester(context_, table_of(f32, {5, 6}, 7), forward);
  EXPECT_TRUE(tester.max_indices(winners).with_every_gradient().gives(gradient));
}

TEST_P(LongBags, ADenseGradientWithFewRowsNamedInEveryTypeAndLayout) {
  for (const Dtype dtype : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      const Tensor table(dtype, {3000, 19});
      auto tester = backward(lookup(table, Bags({2100, 0, 5, 40}), SYLVITE_BAG_MEAN), layout);
      EXPECT_TRUE(tester.out_layout(layout).matches_reference());
    }
  }
}

TEST_P(LongBags, ADenseGradientsScratchDoesNotGrowWithTheTable) {
  const auto scratch_for = [&](Dtype dtype, std::int64_t rows, std::int32_t mode) {
    HostAllocator allocator(GetParam().device);
    auto tester = backward(lookup(Tensor(dtype, {rows, 2}).fill(1), Bags({30, 20}), mode));
    EXPECT_TRUE(succeeded(tester.on(Context(GetParam(), allocator.options())).run()));
    tester.on({});
    return allocator.peak_bytes();
  };
  for (const Dtype dtype : {bf16, f32}) {
    for (const std::int32_t mode : {SYLVITE_BAG_SUM, SYLVITE_BAG_MAX}) {
      EXPECT_LE(scratch_for(dtype, 500'000, mode), scratch_for(dtype, 5000, mode) + 1024);
    }
  }
}

}  // namespace
}  // namespace sylvite_test
