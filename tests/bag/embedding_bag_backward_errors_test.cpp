// What embedding_bag_backward refuses, and what it says.
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tester.h"
#include "harness/fixture.h"
#include "rows/quantised_table.h"

namespace sylvite_test {
namespace {

class BagBackwardErrors : public BackendTest {
 protected:
  BagBackwardTester backward() { return {context_, grad_out_, forward_}; }

  // Each gradient alone, as each may have kernels of its own.
  void expect_each_gradient_to_refuse(sylvite_status status, const Words& words) {
    for (const std::int32_t mode : kBagModes) {
      EmbeddingBagArguments forward = forward_;
      forward.mode = mode;
      BagBackwardTester tester(context_, grad_out_, forward);
      if (mode == SYLVITE_BAG_MAX) tester.max_indices(winners_);
      EXPECT_TRUE(tester.refuses_when_run(status, words));
      EXPECT_TRUE(tester.sparse().refuses_when_run(status, words));
      if (mode == SYLVITE_BAG_MAX) continue;
      EXPECT_TRUE(tester.of_per_sample_weights().refuses_when_run(status, words));
    }
  }

  static testing::AssertionResult refuses_to_run(OperatorTester& tester, const Words& words) {
    return tester.refuses_when_run(SYLVITE_INVALID_ARGUMENT, words);
  }

  Tensor grad_out_ = Tensor(f32, {2, 3}).fill(1);
  EmbeddingBagArguments forward_ = {Tensor(f32, {4, 3}).fill(1),
                                    Tensor::vector(i64, {0, 1, 2, 3, 0}),
                                    Tensor::vector(i64, {0, 2})};
  const Tensor winners_ = Tensor(i64, {2, 3}).fill(0);
  const Tensor rows_ = Tensor(i64, {4});
  const Tensor values_ = Tensor(f32, {4, 3});
  const Tensor count_ = Tensor(i64, {});
};
SYLVITE_ON_BACKENDS(BagBackwardErrors, kKernelBackends);

TEST_P(BagBackwardErrors, MessageNamesOperatorArgumentValueAndRule) {
  forward_.indices.assign({0, 1, 12, 13, 0});
  const Outcome outcome = backward().run();
  EXPECT_EQ(outcome.status, SYLVITE_INDEX_OUT_OF_RANGE);
  EXPECT_EQ(outcome.message, "embedding_bag_backward: indices[2] is 12, but weight has 4 rows");
}

TEST_P(BagBackwardErrors, IndexOutsideTheTable) {
  for (const std::int64_t index : Shape{4, -1, 1LL << 32}) {
    forward_.indices.assign({0, 1, 2, static_cast<double>(index), 0});
    expect_each_gradient_to_refuse(SYLVITE_INDEX_OUT_OF_RANGE,
                                   {"indices[3]", std::to_string(index), "4 rows"});
  }
}

TEST_P(BagBackwardErrors, IndicesAreCheckedAgainstAnEmptyTable) {
  forward_.weight = {f32, {0, 3}};
  expect_each_gradient_to_refuse(SYLVITE_INDEX_OUT_OF_RANGE, {"indices[0]", "0 rows"});
  forward_.weight = {f32, {3, 0}};
  grad_out_ = {f32, {2, 0}};
  EXPECT_TRUE(backward().refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE, {"indices[3]", "3 rows"}));
}

TEST_P(BagBackwardErrors, IndicesAreCheckedAgainstTheWholeTable) {
  forward_.indices.assign({8, 1, 9, 3, 0});
  forward_.total_rows = 9;
  expect_each_gradient_to_refuse(SYLVITE_INDEX_OUT_OF_RANGE,
                                 {"indices[2] is 9", "whole table has 9 rows"});
}

TEST_P(BagBackwardErrors, FirstOfManyBadIndicesIsReportedAndTheContextStaysUsable) {
  constexpr std::int64_t kEntries = 20000;
  BagBackwardTester valid = backward();
  forward_.indices = Tensor(i32, {kEntries}).fill(1);
  forward_.indices.slice(0, 9001, kEntries).fill(9);
  EXPECT_TRUE(backward().with_every_gradient().refuses_when_run(SYLVITE_INDEX_OUT_OF_RANGE,
                                                                {"indices[9001]", "9"}));
  EXPECT_TRUE(valid.with_every_gradient().matches_reference());
}

TEST_P(BagBackwardErrors, BadOffsets) {
  for (const auto& [offsets, word] : {std::pair{Values{1, 2}, "offsets[0]"},
                                      {{0, -2}, "offsets[1]"},
                                      {{0, 6}, "offsets[1]"},
                                      {{0, 0x1p32}, "offsets[1]"}}) {
    forward_.offsets->assign(offsets);
    expect_each_gradient_to_refuse(SYLVITE_INVALID_ARGUMENT, {word});
  }
  forward_.offsets = Tensor::vector(i32, {0, 3, 1});
  forward_.include_last_offset = true;
  expect_each_gradient_to_refuse(SYLVITE_INVALID_ARGUMENT, {"offsets[2]", "1"});
}

TEST_P(BagBackwardErrors, WhatTheForwardCallRefuses) {
  const auto refuses = [&](const EmbeddingBagArguments& forward, sylvite_status status,
                           const Words& words) {
    return BagBackwardTester(context_, grad_out_, forward).refuses(status, words);
  };
  const Tensor& weight = forward_.weight;
  const Tensor& indices = forward_.indices;
  const Tensor& offsets = *forward_.offsets;
  EXPECT_TRUE(refuses({{i32, {4, 3}}, indices, offsets}, SYLVITE_UNSUPPORTED, {"weight", "int32"}));
  EXPECT_TRUE(refuses({weight, indices}, SYLVITE_INVALID_ARGUMENT, {"offsets"}));
  EXPECT_TRUE(refuses({weight, indices, offsets, 3}, SYLVITE_INVALID_ARGUMENT, {"mode", "3"}));
  EXPECT_TRUE(refuses({.weight = weight, .indices = indices, .offsets = offsets, .padding_idx = 4},
                      SYLVITE_INVALID_ARGUMENT, {"padding_idx", "4"}));
  EXPECT_TRUE(refuses({.weight = weight, .indices = indices, .offsets = offsets, .total_rows = 3},
                      SYLVITE_INVALID_ARGUMENT, {"total_rows is 3"}));
}

TEST_P(BagBackwardErrors, QuantisedTable) {
  forward_.weight = Tensor(u8, {4, packed_width(k8Bit, 3)}).fill(0);
  forward_.table_format = k8Bit;
  EXPECT_TRUE(backward().into(values_).refuses(SYLVITE_UNSUPPORTED, {"table_format"}));
}

TEST_P(BagBackwardErrors, GradOutThatDoesNotFit) {
  for (const auto& [grad_out, word] : {std::pair{Tensor(f32, {7, 3}), "7"},
                                       {{f32, {2, 7}}, "7"},
                                       {{f32, {6}}, "6"},
                                       {{f64, {2, 3}}, "f64"},
                                       {{f16, {2, 3}}, "f16"}}) {
    grad_out_ = grad_out;
    EXPECT_TRUE(backward().refuses(SYLVITE_INVALID_ARGUMENT, {"grad_out", word}));
  }
}

TEST_P(BagBackwardErrors, GradientThatDoesNotFit) {
  const auto refuses = [&](const BagGradients& others, const Words& words) {
    return refuses_to_run(backward().beside(others), words);
  };
  EXPECT_TRUE(refuses_to_run(backward().into({f32, {7, 3}}), {"weight", "7"}));
  EXPECT_TRUE(refuses_to_run(backward().into({f16, {4, 3}}), {"weight", "f16"}));
  EXPECT_TRUE(refuses({{}, Tensor(i64, {5}), values_, count_}, {"sparse_rows", "5"}));
  EXPECT_TRUE(refuses({{}, Tensor(i32, {4}), values_, count_}, {"sparse_rows", "int32"}));
  EXPECT_TRUE(refuses({{}, rows_, Tensor(f32, {2, 3}), count_}, {"sparse_values", "2"}));
  EXPECT_TRUE(refuses({{}, rows_, Tensor(f64, {4, 3}), count_}, {"sparse_values", "f64"}));
  EXPECT_TRUE(refuses({{}, rows_, values_, Tensor(i64, {1})}, {"sparse_count"}));
  EXPECT_TRUE(refuses({{}, rows_, values_, Tensor(i32, {})}, {"sparse_count", "int32"}));
  EXPECT_TRUE(refuses({.per_sample_weights = Tensor(f32, {7})}, {"per_sample_weights", "7"}));
  EXPECT_TRUE(refuses({.per_sample_weights = Tensor(f64, {5})}, {"per_sample_weights", "f64"}));
}

TEST_P(BagBackwardErrors, SparseTensorsGoTogether) {
  EXPECT_TRUE(refuses_to_run(backward().beside({{}, {}, values_, count_}), {"sparse_rows"}));
  EXPECT_TRUE(refuses_to_run(backward().beside({{}, rows_, {}, count_}), {"sparse_values"}));
  EXPECT_TRUE(refuses_to_run(backward().beside({{}, rows_, values_}), {"sparse_count"}));
}

TEST_P(BagBackwardErrors, MaxIndicesGoWithMax) {
  EXPECT_TRUE(backward().max_indices(winners_).refuses(SYLVITE_INVALID_ARGUMENT, {"max_indices"}));
  forward_.mode = SYLVITE_BAG_MAX;
  EXPECT_TRUE(failed(backward().into(values_).run(), SYLVITE_INVALID_ARGUMENT, {"max_indices"}));
  EXPECT_TRUE(backward()
                  .max_indices({i64, {2, 7}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"max_indices", "7"}));
  EXPECT_TRUE(backward()
                  .max_indices({i32, {2, 3}})
                  .refuses(SYLVITE_INVALID_ARGUMENT, {"max_indices", "int32"}));
}

TEST_P(BagBackwardErrors, MaxHasNoPerSampleGradientAndNoScalingByFrequency) {
  forward_.mode = SYLVITE_BAG_MAX;
  EXPECT_TRUE(refuses_to_run(backward().after_forward().of_per_sample_weights(),
                             {"per_sample_weights", "max"}));
  forward_.scale_grad_by_freq = true;
  const Words words = {"scale_grad_by_freq", "max"};
  EXPECT_TRUE(backward().after_forward().refuses(SYLVITE_INVALID_ARGUMENT, words));
  EXPECT_TRUE(EmbeddingBagTester(context_, forward_).refuses(SYLVITE_INVALID_ARGUMENT, words));
}

TEST_P(BagBackwardErrors, GradientThatOverlapsAnotherTensor) {
  const auto refuses = [&](const BagGradients& others, const char* one, const char* other) {
    return refuses_to_run(backward().beside(others).into(values_), {one, "overlaps", other});
  };
  const Tensor spare(f32, {4, 3});
  forward_.per_sample_weights = Tensor(f32, {5}).fill(1);
  EXPECT_TRUE(refuses({{}, rows_, values_, count_}, "sparse_values", "weight"));
  EXPECT_TRUE(refuses({{}, rows_, spare, rows_.as_strided({}, {})}, "sparse_count", "sparse_rows"));
  EXPECT_TRUE(
      refuses({{}, forward_.indices.slice(0, 0, 4), spare, count_}, "sparse_rows", "indices"));
  EXPECT_TRUE(
      refuses({{}, rows_, spare, forward_.offsets->as_strided({}, {})}, "sparse_count", "offsets"));
  EXPECT_TRUE(refuses({.per_sample_weights = forward_.per_sample_weights}, "per_sample_weights",
                      "per_sample_weights"));
  EXPECT_TRUE(refuses({.per_sample_weights = forward_.weight.as_strided({5}, {1})},
                      "per_sample_weights", "weight"));

  forward_.per_sample_weights.reset();
  forward_.mode = SYLVITE_BAG_MAX;
  EXPECT_TRUE(refuses_to_run(
      backward().max_indices(winners_).beside({{}, winners_.as_strided({4}, {1}), spare, count_}),
      {"sparse_rows", "overlaps", "max_indices"}));
}

}  // namespace
}  // namespace sylvite_test
