// What embedding_bag_tables computes, and what it refuses.
#include "bag/bags.h"
#include "bag/embedding_bag_tables_tester.h"
#include "bag/embedding_bag_tester.h"
#include "bag/small_tables.h"
#include "harness/fixture.h"
#include "harness/limits.h"
#include "rows/quantised_table.h"

namespace sylvite_test {
namespace {

using Lookups = std::vector<EmbeddingBagTester>;

class BagTables : public BackendTest {
 protected:
  BagTablesTester tables(const Lookups& lookups) { return {context_, lookups}; }

  EmbeddingBagTester lookup(const Tensor& weight, const Values& indices, const Values& offsets) {
    return embedding_bag(weight, Tensor::vector(i64, indices), Tensor::vector(i64, offsets));
  }

  EmbeddingBagTester random_rows(const Tensor& weight, const Bags& bags, Dtype index = i64) {
    const Tensor indices = random_.integers({index, {bags.entries}}, 0, weight.shape()[0] - 1);
    return embedding_bag(weight, indices, bags.offsets());
  }

  // Three bags of any length up to 9.
  EmbeddingBagTester floats(Dtype dtype, std::int64_t width, Dtype index = i64) {
    const Tensor weight = random_.small_integers({dtype, {random_.integer(2, 9), width}});
    return random_rows(weight, three_bags(), index);
  }

  EmbeddingBagTester quantised(std::int32_t format, std::int64_t width) {
    const Tensor packed = packed_integers(random_, {u8, {5, packed_width(format, width)}}, format);
    return random_rows(packed, three_bags()).table_format(format);
  }

  Bags three_bags() {
    return Bags({random_.integer(0, 9), random_.integer(0, 9), random_.integer(0, 9)});
  }

  Lookups alike(std::size_t count) {
    Lookups lookups;
    while (lookups.size() < count) lookups.push_back(floats(f32, 8));
    return lookups;
  }
};
SYLVITE_ON_BACKENDS(BagTables, kKernelBackends);

TEST_P(BagTables, WritesTheResultsSideBySide) {
  for (const Dtype dtype : kFloatTypes) {
    const Tensor pairs = Tensor(dtype, {2, 2}).assign({1, 2, 3, 8});
    EXPECT_TRUE(tables({lookup(decades(dtype), {0, 1, 2}, {0, 2}),
                        lookup(pairs, {0, 1, 1}, {0, 2}).mode(SYLVITE_BAG_MEAN),
                        lookup(decades(dtype), {2, 3}, {0, 0}).mode(SYLVITE_BAG_MAX)})
                    .gives({11, 2, 5, 0, 100, 3, 8, 1000}));
  }
}

TEST_P(BagTables, EachTableHasItsOwnWidthAndMode) {
  for (const Dtype dtype : kFloatTypes) {
    Lookups lookups;
    for (const std::int64_t width : {64, 1, 16, 0, 3, 128, 85, 4, 300, 8}) {
      for (const std::int32_t mode : kBagModes) lookups.push_back(floats(dtype, width).mode(mode));
    }
    EXPECT_TRUE(tables(lookups).matches_reference());
    EXPECT_TRUE(tables(lookups).out_dtype(accumulator_of(dtype)).matches_reference());
  }
}

TEST_P(BagTables, TypesMayBeMixedInF32) {
  for (const std::int32_t mode : kBagModes) {
    Lookups lookups = {floats(f16, 16, i32), quantised(k8Bit, 16), floats(f32, 16),
                       quantised(k4Bit, 6),  floats(bf16, 5),      floats(f16, 32),
                       quantised(k8Bit, 3),  floats(f32, 8, i32)};
    for (EmbeddingBagTester& each : lookups) each.mode(mode);
    EXPECT_TRUE(tables(lookups).matches_reference());
  }
}

TEST_P(BagTables, EachTableHasItsOwnOptions) {
  const Values indices = {1, 3, 2, 3, 0, 1, 1};
  for (const Layout layout : kLayouts) {
    const auto plain = [&](const Values& offsets = {0, 3, 3}) {
      return lookup(random_.small_integers({f32, {4, 12}, layout}), indices, offsets);
    };
    const auto weights = [&] { return random_.small_integers({f32, {7}, layout}); };
    const Tensor rows = random_.integers({i32, {3, 2}, layout}, 0, 3);
    auto tester = tables({
        plain().padding_idx(3).with_optional_outputs(layout),
        plain().padding_idx(1).mode(SYLVITE_BAG_MEAN),
        plain().per_sample_weights(weights()),
        plain(),
        plain().per_sample_weights(weights()).mode(SYLVITE_BAG_MEAN).window(2, 9),
        plain().mode(SYLVITE_BAG_MAX).window(2, 9).with_optional_outputs(layout),
        plain().mode(SYLVITE_BAG_MAX).padding_idx(-1).with_optional_outputs(),
        plain({0, 1, 4, 5}).include_last_offset().with_optional_outputs(),
        embedding_bag(random_.small_integers({f32, {4, 12}}), rows, std::nullopt),
    });
    EXPECT_TRUE(tester.out_layout(layout).matches_reference());
  }
}

TEST_P(BagTables, AnyNumberOfTables) {
  for (const std::size_t count : {1, 2, 31, 32, 33, 70}) {
    EXPECT_TRUE(tables(alike(count)).matches_reference());
  }
}

TEST_P(BagTables, LookupsMayShareTheirTensors) {
  const EmbeddingBagTester sum = floats(f32, 8);
  EXPECT_TRUE(
      tables({sum, sum, EmbeddingBagTester(sum).mode(SYLVITE_BAG_MAX), sum}).matches_reference());
}

TEST_P(BagTables, LongBagsInSomeTablesAndNoEntriesInOthers) {
  for (const std::int32_t mode : kBagModes) {
    Lookups lookups;
    for (const Shape& lengths :
         {Shape{1, 1, 1, 1}, {0, 5000, 2, 129}, {0, 0, 0, 0}, {300, 0, 0, 2049}, {2, 0, 7, 1}}) {
      const Tensor weight = random_.small_integers({f32, {30, 8}});
      lookups.push_back(
          random_rows(weight, Bags(lengths)).mode(mode).padding_idx(1).with_optional_outputs());
    }
    EXPECT_TRUE(tables(lookups).matches_reference());
  }
}

TEST_P(BagTables, ResultMayHaveNoRowsOrNoColumns) {
  auto no_bags = tables({lookup(decades(), {1}, {}), lookup(table_of(f32, {1}, 4), {}, {})});
  EXPECT_TRUE(no_bags.gives({}));
  EXPECT_EQ(no_bags.result().shape(), (Shape{0, 5}));
  EXPECT_TRUE(tables({floats(f32, 0).with_optional_outputs(), floats(f32, 0)}).gives({}));
  EXPECT_TRUE(
      tables({lookup({f32, {0, 2}}, {}, {0}), lookup(decades(), {1}, {0})}).gives({0, 0, 10}));
}

TEST_P(BagTables, MessageNamesTheTableWithTheBadIndex) {
  for (const std::size_t bad : {0, 3, 31, 32, 39}) {
    Lookups lookups = alike(40);
    lookups[bad] = lookup(Tensor(f32, {10, 8}).fill(1), {0, 1, 2, 3, 4, 5, 6, 12, 13}, {0, 1, 2});
    const Outcome outcome = tables(lookups).run();
    EXPECT_EQ(outcome.status, SYLVITE_INDEX_OUT_OF_RANGE);
    EXPECT_EQ(outcome.message, "embedding_bag_tables: lookups[" + std::to_string(bad) +
                                   "]: indices[7] is 12, but weight has 10 rows");
  }
  EXPECT_TRUE(tables(alike(3)).matches_reference());
}

TEST_P(BagTables, MessageNamesTheTableAmongOthersOfOtherKinds) {
  const auto third = [&](const EmbeddingBagTester& bad) {
    return tables({floats(f16, 8), floats(f32, 1).mode(SYLVITE_BAG_MAX), bad, floats(f32, 1)});
  };
  EXPECT_TRUE(third(lookup(decades(), {0, 1, 2}, {0, 2, 1}))
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"lookups[2]", "offsets[2] is 1"}));
  EXPECT_TRUE(third(lookup(decades(), {8, 9}, {0, 0, 0}).window(1, 9))
                  .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                    {"lookups[2]", "indices[1] is 9", "whole table has 9 rows"}));
  EXPECT_TRUE(third(lookup({f32, {4, 0}}, {4}, {0, 0, 0}))
                  .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"lookups[2]", "indices[0] is 4"}));
  EXPECT_TRUE(
      third(floats(f32, 2).mode(3)).refuses(SYLVITE_INVALID_ARGUMENT, {"lookups[2]", "mode", "3"}));
  EXPECT_TRUE(
      third(floats(i32, 2)).refuses(SYLVITE_UNSUPPORTED, {"lookups[2]", "weight", "int32"}));
  EXPECT_TRUE(third(floats(f32, 2).bag_size({i64, {7}}))
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"lookups[2]", "bag_size", "7"}));
}

TEST_P(BagTables, WithSeveralBadTablesTheMessageIsTrueOfOne) {
  const Outcome outcome =
      tables({lookup(decades(), {0, 0, 7, 8}, {0}), lookup(table_of(f32, {1, 2}), {0, 5, 6}, {0})})
          .run();
  const auto says = [&](const Words& words) {
    return failed(outcome, SYLVITE_INDEX_OUT_OF_RANGE, words);
  };
  EXPECT_TRUE(says({"lookups[0]", "indices[2] is 7", "4 rows"}) ||
              says({"lookups[1]", "indices[1] is 5", "2 rows"}))
      << outcome.message;
}

TEST_P(BagTables, RefusesLookupsThatDoNotGoTogether) {
  EXPECT_TRUE(tables({}).refuses(SYLVITE_INVALID_ARGUMENT, {"count", "0"}));
  EXPECT_TRUE(tables({floats(f32, 2), lookup(decades(), {0}, Values(7, 0))})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"lookups[1]", "7", "3"}));
  EXPECT_TRUE(tables({floats(f32, 2), floats(f64, 2)}).refuses(SYLVITE_INVALID_ARGUMENT, {"f64"}));
  EXPECT_TRUE(
      tables({floats(f64, 2), quantised(k8Bit, 2)}).refuses(SYLVITE_INVALID_ARGUMENT, {"f64"}));
}

TEST_P(BagTables, RefusesAnOutputThatDoesNotFit) {
  const auto refuses = [&](const Tensor& out, const char* word) {
    return tables({floats(f16, 2), floats(bf16, 4)})
        .into(out)
        .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", word});
  };
  EXPECT_TRUE(refuses({f32, {3, 7}}, "7"));
  EXPECT_TRUE(refuses({f32, {7, 6}}, "7"));
  EXPECT_TRUE(refuses({f16, {3, 6}}, "f16"));
  EXPECT_TRUE(refuses({f64, {3, 6}}, "f64"));
  EXPECT_TRUE(refuses(Tensor::strided(f32, {3, 6}, {4, 1}), "overlaps"));
}

TEST_P(BagTables, RefusesOutputsThatOverlapAnotherLookupsTensors) {
  const auto refuses = [](OperatorTester& tester, const char* one, const char* other) {
    return tester.refuses_when_run(SYLVITE_INVALID_ARGUMENT, {one, "overlaps", other});
  };
  const Tensor out = Tensor(f32, {3, 4}).fill(1);
  EXPECT_TRUE(
      refuses(tables({floats(f32, 2), random_rows(out.slice(1, 0, 2), three_bags())}).into(out),
              "out", "weight"));

  const Tensor sizes(i64, {3});
  auto shared = tables({floats(f32, 2).bag_size(sizes), floats(f32, 2).bag_size(sizes)});
  EXPECT_TRUE(refuses(shared, "bag_size", "bag_size"));

  const EmbeddingBagTester reader = floats(f32, 2);
  const EmbeddingBagTester writer = floats(f32, 2).bag_size(*reader.arguments().offsets);
  for (BagTablesTester tester : {tables({reader, writer}), tables({writer, reader})}) {
    EXPECT_TRUE(refuses(tester, "bag_size", "offsets"));
  }
}

TEST(BagTablesArray, MustExistAndBeCounted) {
  const Tensor result(f32, {1, 1});
  const sylvite_tensor out = result.view();
  const sylvite_bag_lookup lookup = {};
  EXPECT_TRUE(failed(sylvite_embedding_bag_tables(nullptr, nullptr, 1, &out, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"lookups", "null"}));
  EXPECT_TRUE(failed(sylvite_embedding_bag_tables(nullptr, &lookup, -1, &out, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"count", "-1"}));
  sylvite_shape shape;
  EXPECT_TRUE(failed(sylvite_embedding_bag_tables_shape(&lookup, -1, &shape, nullptr),
                     SYLVITE_INVALID_ARGUMENT, {"count", "-1"}));
}

TEST(BagTablesArguments, ASymbolicWidthIsRefusedBeforeItIsUsed) {
  const Claimed weight(f32, {3, -(std::int64_t{1} << 56)}), indices(i32, {1 << 16, 1});
  const Claimed out(f32, {1 << 16, 4});
  const sylvite_bag_lookup lookup{.weight = weight, .indices = indices};
  const sylvite_embedding_bag_gradients wanted{.struct_size = sizeof wanted};
  const auto* const gradients = &wanted;
  const Words words = {"lookups[0]: weight has size", "dimension 1"};
  EXPECT_TRUE(failed(sylvite_embedding_bag_tables(nullptr, &lookup, 1, out, nullptr),
                     SYLVITE_INVALID_ARGUMENT, words));
  EXPECT_TRUE(
      failed(sylvite_embedding_bag_tables_backward(nullptr, out, &lookup, 1, &gradients, nullptr),
             SYLVITE_INVALID_ARGUMENT, words));
}

}  // namespace
}  // namespace sylvite_test
