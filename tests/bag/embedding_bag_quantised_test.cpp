// embedding_bag on row-wise quantised tables.
#include "bag/bags.h"
#include "bag/embedding_bag_tester.h"
#include "bag/small_tables.h"
#include "harness/fixture.h"
#include "rows/quantised_table.h"

namespace sylvite_test {
namespace {

class QuantisedBag : public BackendTest {
 protected:
  EmbeddingBagTester pool(const Tensor& packed, std::int32_t format, const Values& indices,
                          const Values& offsets = {0}) {
    return embedding_bag(packed, Tensor::vector(i64, indices), Tensor::vector(i64, offsets))
        .table_format(format);
  }

  EmbeddingBagTester pool_random_rows(const Tensor& packed, std::int32_t format, const Bags& bags) {
    const Tensor indices = random_.integers({i32, {bags.entries}}, 0, packed.shape()[0] - 1);
    return embedding_bag(packed, indices, bags.offsets()).table_format(format);
  }

  Tensor table(std::int32_t format, std::int64_t rows, std::int64_t width,
               Layout layout = Layout::row_major, Fence fence = Fence::after) {
    return packed_integers(random_, {u8, {rows, packed_width(format, width)}, layout, fence},
                           format);
  }
};
SYLVITE_ON_BACKENDS(QuantisedBag, kKernelBackends);

// A constant row is its bias alone.
TEST_P(QuantisedBag, EveryModeAndOptionWorks) {
  for (const std::int32_t format : kQuantisedFormats) {
    const Tensor packed = pack_reference(table_of(f32, {1, 10, 100, 1000}, 2), format);
    auto tester = pool(packed, format, {1, 3, 2, 3, 0}, {0, 3, 3, 4}).include_last_offset();
    tester.padding_idx(-1);
    EXPECT_TRUE(tester.gives(widened({110, 0, 0}, 2)));
    EXPECT_TRUE(tester.mode(SYLVITE_BAG_MAX).gives(widened({100, 0, 0}, 2)));
    EXPECT_TRUE(tester.mode(SYLVITE_BAG_MEAN).gives(widened({55, 0, 0}, 2)));
    tester.per_sample_weights(Tensor::vector(f32, {2, kNaN, 3, kNaN, kNaN}));
    EXPECT_TRUE(tester.gives(widened({160, 0, 0}, 2)));
  }
}

TEST_P(QuantisedBag, EveryWidth) {
  for (const std::int32_t format : kQuantisedFormats) {
    Shape widths = {85, 86, 96, 127, 128, 130, 163, 256, 300, 1100};
    for (std::int64_t width = 0; width <= 66; ++width) widths.push_back(width);
    for (const std::int64_t width : widths) {
      if ((format == k4Bit && width % 2 != 0) || !is_sampled(3)) continue;
      ASSERT_TRUE(every_reduction_matches(
          pool_random_rows(table(format, 4, width), format, Bags({3, 0, 1, 6})), random_));
    }
  }
}

TEST_P(QuantisedBag, TablesOfRealValues) {
  for (const std::int32_t format : kQuantisedFormats) {
    const Tensor packed = pack_reference(random_.reals({f32, {40, 38}}, -3, 5), format);
    EXPECT_TRUE(
        every_reduction_matches(pool_random_rows(packed, format, Bags({1, 2, 0, 30})), random_));
  }
}

TEST_P(QuantisedBag, EveryLayoutOfTableAndOutput) {
  for (const std::int32_t format : kQuantisedFormats) {
    for (const Layout layout : kLayouts) {
      const Tensor packed = table(format, 6, 38, layout, Fence::before);
      const auto tester = pool_random_rows(packed, format, Bags({2, 0, 7}));
      EXPECT_TRUE(every_reduction_matches(tester, random_, layout));
    }
  }
}

TEST_P(QuantisedBag, RowsMayStartAtAnyByte) {
  for (const std::int32_t format : kQuantisedFormats) {
    const std::int64_t bytes = packed_width(format, 64);
    for (const std::int64_t shift : {1, 2, 3}) {
      const Tensor wider(u8, {5, bytes + 4}, Layout::row_major, Fence::before);
      const Tensor packed = packed_integers(random_, wider.slice(1, shift, shift + bytes), format);
      EXPECT_TRUE(every_reduction_matches(pool_random_rows(packed, format, Bags({2, 7})), random_));
    }
  }
}

TEST_P(QuantisedBag, LongBagsAmongShortOnes) {
  const Bags bags({3, 129, 0, 2049, 1, 4500, 5});
  for (const std::int32_t format : kQuantisedFormats) {
    EXPECT_TRUE(
        every_reduction_matches(pool_random_rows(table(format, 40, 20), format, bags), random_));
  }
}

TEST_P(QuantisedBag, WindowSkipsTheOtherRows) {
  for (const std::int32_t format : kQuantisedFormats) {
    auto shard = pool(table(format, 3, 20), format, {0, 2, 8, 4, 1, 3, 7, 5}, {0, 6, 6});
    EXPECT_TRUE(every_reduction_matches(shard.window(2, 9), random_));
  }
}

TEST_P(QuantisedBag, NaNInAStoredBiasReachesTheResult) {
  for (const std::int32_t format : kQuantisedFormats) {
    const Tensor packed = table(format, 3, 20);
    const std::int64_t bytes = packed.shape()[1];
    packed.slice(0, 1, 2).slice(1, bytes - 2, bytes).fill(0xff);
    for (const std::int32_t mode : kBagModes) {
      EXPECT_TRUE(pool(packed, format, {0, 1, 2}).mode(mode).gives(Values(20, kNaN)));
    }
  }
}

TEST_P(QuantisedBag, IndexOutsideTheTableIsRefused) {
  for (const std::int32_t format : kQuantisedFormats) {
    EXPECT_TRUE(pool(table(format, 4, 16), format, {0, 4})
                    .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"indices[1]", "4 rows"}));
  }
}

TEST_P(QuantisedBag, FormatIsNeverGuessed) {
  const Tensor packed = table(k8Bit, 4, 4);
  EXPECT_TRUE(
      pool(packed, SYLVITE_TABLE_FLOAT, {0}).refuses(SYLVITE_UNSUPPORTED, {"weight", "uint8"}));
  EXPECT_TRUE(
      pool({f32, {4, 12}}, k8Bit, {0}).refuses(SYLVITE_INVALID_ARGUMENT, {"weight", "f32"}));
  for (const std::int32_t format : {3, -1}) {
    EXPECT_TRUE(pool(packed, format, {0})
                    .refuses(SYLVITE_INVALID_ARGUMENT, {"table_format", std::to_string(format)}));
  }
}

TEST_P(QuantisedBag, RowsTooShortForAScaleAndABiasAreRefused) {
  EXPECT_TRUE(pool({u8, {4, 7}}, k8Bit, {0}).refuses(SYLVITE_INVALID_ARGUMENT, {"weight", "7"}));
  EXPECT_TRUE(pool({u8, {4, 3}}, k4Bit, {0}).refuses(SYLVITE_INVALID_ARGUMENT, {"weight", "3"}));
}

TEST_P(QuantisedBag, OutputAndWeightsMustBeF32) {
  const auto valid = [&] { return pool(table(k4Bit, 4, 4), k4Bit, {0}); };
  EXPECT_TRUE(valid().out_dtype(f16).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "f16"}));
  EXPECT_TRUE(valid()
                  .per_sample_weights({f16, {1}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"per_sample_weights", "f16"}));
}

}  // namespace
}  // namespace sylvite_test
