// Calls of each operator with any types, shapes, strides, options and values, for the property
// tests and the fuzzer.
#pragma once

#include <gtest/gtest-assertion-result.h>

#include <array>
#include <cstdint>

#include "support/embedding_bag_tester.h"
#include "support/mischief.h"

namespace sylvite_test {

// Makes one call. It must match its reference or, if it was spoiled, may be refused.
class RandomCall {
 public:
  RandomCall(Context context, Random& random, double spoil_rate = 0, bool far_strides = false);

  testing::AssertionResult lookup();
  testing::AssertionResult tables();
  testing::AssertionResult bag_gradients();
  testing::AssertionResult renorm();
  testing::AssertionResult pack();
  testing::AssertionResult unpack();
  testing::AssertionResult scan() { return scan_of(random_.pick(kFloatTypes), 10000); }
  testing::AssertionResult complex_scan() { return scan_of(random_.pick(kComplexTypes), 3000); }
  testing::AssertionResult scan_gradient();
  testing::AssertionResult product() { return product_of(random_.pick(kFloatTypes), false); }
  testing::AssertionResult int8_product() { return product_of(i8, false); }
  testing::AssertionResult product_gradient() {
    return product_of(random_.pick(kFloatTypes), true);
  }

  testing::AssertionResult any_operator();

 private:
  testing::AssertionResult judge(OperatorTester& tester) const;
  testing::AssertionResult judge_in_any_output(OperatorTester& tester, Dtype dtype);
  Dtype same_or_wide(Dtype dtype) { return random_.chance(0.5) ? dtype : accumulator_of(dtype); }
  Shape any_shape(std::int64_t elements, std::int64_t least_rank, std::int64_t most_rank);
  Tensor sometimes_special(const Tensor& tensor);
  Tensor operand(Dtype dtype, const Shape& shape);

  Tensor indices_below(std::int64_t rows, const Shape& shape);
  Shape table_shape() { return {1 + random_.size(50), random_.size(300)}; }
  Tensor packed_table(const Shape& shape, std::int32_t format);
  EmbeddingBagArguments any_lookup(Dtype dtype, std::int64_t bags, double chance_of_codes);
  void choose_entries(EmbeddingBagArguments& lookup, std::int64_t rows, std::int64_t bags);
  EmbeddingBagTester with_any_optional_outputs(const EmbeddingBagArguments& lookup);
  std::int64_t bag_count();

  testing::AssertionResult scan_of(Dtype dtype, std::int64_t elements);
  std::int64_t any_dim(const Shape& shape);

  testing::AssertionResult product_of(Dtype dtype, bool gradient);
  Shape broadcastable(const Shape& batch, std::int64_t rows, std::int64_t columns, bool transpose);

  Context context_;
  Random& random_;
  Mischief mischief_;
  bool of_integers_;
};

}  // namespace sylvite_test
