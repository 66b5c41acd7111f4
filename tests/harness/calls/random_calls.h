// What a descriptor builds its random calls from, and how the property tests and the fuzzer judge
// them.
#pragma once

#include <gtest/gtest-assertion-result.h>

#include <cstdint>
#include <memory>

#include "harness/calls/descriptor.h"
#include "harness/calls/mischief.h"

namespace sylvite_test {

// The choices of one call. Tensors and numbers come through `mischief`, which may spoil them.
class RandomCall {
 public:
  explicit RandomCall(Random& random, double spoil_rate = 0, bool far_strides = false);

  // An input in any layout, with any values.
  Tensor operand(Dtype dtype, const Shape& shape);
  Tensor indices_below(std::int64_t rows, const Shape& shape);
  Tensor sometimes_special(const Tensor& tensor);
  Shape shape(std::int64_t elements, std::int64_t least_rank, std::int64_t most_rank);
  // Usually the shape itself, and otherwise one that broadcasts to it.
  Shape part_of(Shape shape);
  Dtype same_or_wide(Dtype dtype) { return random.chance(0.5) ? dtype : accumulator_of(dtype); }

  // Finishes a call, with an output in any layout.
  template <class Tester>
  AnyCall into_any_output(const Tester& tester, Dtype dtype) {
    AnyCall call = std::make_unique<Tester>(tester);
    call->into(mischief.output(dtype, call->inferred_shape()));
    return call;
  }

  // Makes the call. It must match its reference or, if it was spoiled, may be refused.
  testing::AssertionResult check(const RandomKind& kind, const Context& context);
  testing::AssertionResult check_any_operator(const Context& context);

  Random& random;
  Mischief mischief;

 private:
  bool of_integers_;
};

// One of all the operators' kinds.
RandomKind any_kind(Random& random);

}  // namespace sylvite_test
