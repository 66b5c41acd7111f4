// What embedding_bag refuses, and what it says.
#include "bag/embedding_bag_tester.h"
#include "harness/fixture.h"

namespace sylvite_test {
namespace {

class EmbeddingBagErrors : public BackendTest {
 protected:
  EmbeddingBagTester pool(const Values& indices, const Values& offsets, Dtype dtype = f32) {
    return embedding_bag(Tensor(dtype, {4, 3}).fill(1), Tensor::vector(i64, indices),
                         Tensor::vector(i64, offsets));
  }

  const Tensor weight_ = Tensor(f32, {4, 3}).fill(1);
  const Tensor indices_ = Tensor::vector(i64, {0, 1, 2, 3, 0});
  const Tensor offsets_ = Tensor::vector(i64, {0, 2});

  EmbeddingBagTester valid() { return embedding_bag(weight_, indices_, offsets_); }
};
SYLVITE_ON_BACKENDS(EmbeddingBagErrors, kKernelBackends);

TEST_P(EmbeddingBagErrors, MessageNamesOperatorArgumentValueAndRule) {
  const Tensor indices = Tensor::vector(i32, {0, 1, 2, 3, 4, 5, 6, 12});
  const Outcome outcome = embedding_bag(Tensor(f32, {10, 3}).fill(1), indices, offsets_).run();
  EXPECT_EQ(outcome.status, SYLVITE_INDEX_OUT_OF_RANGE);
  EXPECT_EQ(outcome.message, "embedding_bag: indices[7] is 12, but weight has 10 rows");
}

TEST_P(EmbeddingBagErrors, IndexOutsideTheTable) {
  for (const std::int64_t index : Shape{4, -1, 1LL << 31, 1LL << 32, -(1LL << 32), INT64_MIN}) {
    for (const std::int32_t mode : kBagModes) {
      EXPECT_TRUE(pool({0, static_cast<double>(index)}, {0})
                      .mode(mode)
                      .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                        {"indices[1]", std::to_string(index), "4 rows"}));
    }
  }
}

TEST_P(EmbeddingBagErrors, UnsignedValuesAreNamedAsTheyWereWritten) {
  for (const auto& [dtype, largest] :
       {std::pair{u32, "4294967295"}, {u64, "18446744073709551615"}}) {
    const Tensor wrapped = Tensor::vector(dtype, {0, -1});
    EXPECT_TRUE(embedding_bag(weight_, wrapped, offsets_)
                    .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"indices[1]", largest}));
    EXPECT_TRUE(
        embedding_bag(weight_, indices_, wrapped)
            .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"offsets[1]", largest, "5 indices"}));
  }
}

TEST_P(EmbeddingBagErrors, NegativeIndexIsNotPadding) {
  EXPECT_TRUE(pool({-1}, {0}).padding_idx(-1).refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                                               {"indices[0]", "-1"}));
}

TEST_P(EmbeddingBagErrors, IndicesAreCheckedAgainstAnEmptyTable) {
  for (const Shape& shape : {Shape{0, 3}, Shape{1, 0}}) {
    EXPECT_TRUE(embedding_bag({f32, shape}, Tensor::vector(i32, {1, 1}), offsets_)
                    .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"indices[0]", "1"}));
  }
}

TEST_P(EmbeddingBagErrors, BadIndexInTwoDimensions) {
  EXPECT_TRUE(embedding_bag(weight_, Tensor(i32, {2, 2}).assign({0, 1, 77, 2}), std::nullopt)
                  .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"indices", "77"}));
}

TEST_P(EmbeddingBagErrors, FirstOfManyBadIndicesIsReportedAndTheContextStaysUsable) {
  constexpr std::int64_t kEntries = 100000;
  for (const Dtype dtype : kIndexTypes) {
    for (const std::int64_t first : {0, 31, 2048, 50001, 99999}) {
      Tensor indices = Tensor(dtype, {kEntries}).fill(1);
      indices.slice(0, first, kEntries).fill(9);
      EXPECT_TRUE(embedding_bag(weight_, indices, Tensor::vector(i32, {0, 10, 40000, 90000}))
                      .refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                        {"indices[" + std::to_string(first) + "]", "9"}));
    }
  }
  EXPECT_TRUE(valid().matches_reference());
}

TEST_P(EmbeddingBagErrors, DecreasingOffsets) {
  for (const Dtype dtype : kFloatTypes) {
    for (const std::int32_t mode : kBagModes) {
      EXPECT_TRUE(pool({0, 1, 2, 3}, {0, 3, 1}, dtype)
                      .mode(mode)
                      .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"offsets[2]", "1"}));
    }
  }
}

TEST_P(EmbeddingBagErrors, NegativeLastOffset) {
  EXPECT_TRUE(pool({0, 1, 2, 3}, {0, -2})
                  .include_last_offset()
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"offsets[1]", "-2"}));
}

TEST_P(EmbeddingBagErrors, FirstOffsetIsNotZero) {
  for (const bool last : {false, true}) {
    EXPECT_TRUE(pool({0, 1, 2}, {2})
                    .include_last_offset(last)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"offsets[0]", "2"}));
  }
}

TEST_P(EmbeddingBagErrors, OffsetPastTheIndices) {
  for (const bool last : {false, true}) {
    for (const std::int64_t offset : Shape{4, 1LL << 32}) {
      EXPECT_TRUE(
          pool({0, 1, 2}, {0, static_cast<double>(offset)})
              .include_last_offset(last)
              .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"offsets[1]", std::to_string(offset)}));
    }
  }
}

TEST_P(EmbeddingBagErrors, LastOffsetIsMissing) {
  EXPECT_TRUE(pool({0}, {}).include_last_offset().refuses(SYLVITE_INVALID_ARGUMENT,
                                                          {"offsets", "include_last_offset"}));
}

TEST_P(EmbeddingBagErrors, OffsetsGoWithOneDimensionalIndicesOnly) {
  EXPECT_TRUE(embedding_bag(weight_, indices_, std::nullopt)
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"offsets"}));
  EXPECT_TRUE(embedding_bag(weight_, Tensor(i64, {2, 2}).fill(0), offsets_)
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"offsets"}));
}

TEST_P(EmbeddingBagErrors, WrongRank) {
  EXPECT_TRUE(
      embedding_bag({f32, {4}}, indices_, offsets_).refuses(SYLVITE_INVALID_ARGUMENT, {"weight"}));
  EXPECT_TRUE(embedding_bag({f32, {4, 3, 2}}, indices_, offsets_)
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"weight"}));
  EXPECT_TRUE(
      embedding_bag(weight_, {i64, {}}, offsets_).refuses(SYLVITE_INVALID_ARGUMENT, {"indices"}));
  EXPECT_TRUE(embedding_bag(weight_, {i64, {2, 2, 2}}, std::nullopt)
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"indices"}));
  EXPECT_TRUE(embedding_bag(weight_, indices_, Tensor(i64, {2, 1}))
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"offsets"}));
}

TEST_P(EmbeddingBagErrors, IntegerTable) {
  EXPECT_TRUE(embedding_bag({i32, {4, 3}}, indices_, offsets_)
                  .refuses(SYLVITE_UNSUPPORTED, {"weight", "int32"}));
}

TEST_P(EmbeddingBagErrors, FloatIndicesOrOffsets) {
  const Tensor floats = Tensor::vector(f32, {0, 1});
  EXPECT_TRUE(
      embedding_bag(weight_, floats, offsets_).refuses(SYLVITE_UNSUPPORTED, {"indices", "f32"}));
  EXPECT_TRUE(
      embedding_bag(weight_, indices_, floats).refuses(SYLVITE_UNSUPPORTED, {"offsets", "f32"}));
}

TEST_P(EmbeddingBagErrors, UnknownMode) {
  EXPECT_TRUE(valid().mode(3).refuses(SYLVITE_INVALID_ARGUMENT, {"mode", "3"}));
  EXPECT_TRUE(valid().mode(-1).refuses(SYLVITE_INVALID_ARGUMENT, {"mode", "-1"}));
}

TEST_P(EmbeddingBagErrors, PaddingIdxOutsideTheTable) {
  for (const std::int64_t row : Shape{4, -5, 1LL << 32, INT64_MIN}) {
    EXPECT_TRUE(valid().padding_idx(row).refuses(SYLVITE_INVALID_ARGUMENT,
                                                 {"padding_idx", std::to_string(row)}));
  }
}

TEST_P(EmbeddingBagErrors, PerSampleWeightsThatDoNotFit) {
  EXPECT_TRUE(valid()
                  .per_sample_weights({f32, {4}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"per_sample_weights", "4", "5"}));
  EXPECT_TRUE(valid()
                  .per_sample_weights({f64, {5}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"per_sample_weights", "f64"}));
  EXPECT_TRUE(valid()
                  .mode(SYLVITE_BAG_MAX)
                  .per_sample_weights({f32, {5}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"per_sample_weights", "max"}));
}

TEST_P(EmbeddingBagErrors, OutputThatDoesNotFit) {
  EXPECT_TRUE(valid().into({f32, {2, 7}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "7"}));
  EXPECT_TRUE(valid().into({f32, {6}}).refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", "6"}));
  for (const auto& [table, out] : {std::pair{f32, f16}, {f32, f64}, {f64, f32}, {f16, bf16}}) {
    EXPECT_TRUE(pool({0}, {0}, table)
                    .out_dtype(out)
                    .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"out", name_of(out)}));
  }
}

TEST_P(EmbeddingBagErrors, OptionalOutputThatDoesNotFit) {
  const auto refuses = [](EmbeddingBagTester& tester, const Words& words) {
    return failed(tester.mode(SYLVITE_BAG_MAX).run(), SYLVITE_INVALID_ARGUMENT, words);
  };
  EXPECT_TRUE(refuses(valid().offset2bag({i64, {7}}), {"offset2bag", "7"}));
  EXPECT_TRUE(refuses(valid().offset2bag({i32, {5}}), {"offset2bag", "int32"}));
  EXPECT_TRUE(refuses(valid().bag_size({i64, {7}}), {"bag_size", "7"}));
  EXPECT_TRUE(refuses(valid().bag_size({i32, {2}}), {"bag_size", "int32"}));
  EXPECT_TRUE(refuses(valid().max_indices({i64, {2, 7}}), {"max_indices", "7"}));
  EXPECT_TRUE(refuses(valid().max_indices({i32, {2, 3}}), {"max_indices", "int32"}));
}

TEST_P(EmbeddingBagErrors, MaxIndicesWithoutMax) {
  EXPECT_TRUE(valid()
                  .max_indices({i64, {2, 3}})
                  .refuses_when_run(SYLVITE_INVALID_ARGUMENT, {"max_indices"}));
}

}  // namespace
}  // namespace sylvite_test
