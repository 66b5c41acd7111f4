// A wild call is a descriptor's random call whose views and options are then given any numbers, up
// to sizes and strides that no memory has. The fuzzer and a shared suite make them.
#pragma once

#include <gtest/gtest-assertion-result.h>

#include "harness/calls/descriptor.h"

namespace sylvite_test {

struct WildVerdict {
  testing::AssertionResult agrees_with_shape_function;
  bool passed_checks;
};

// A tensor that is too large to exist claims to be on a GPU, which the CPU context refuses only
// once the arguments have passed the checks that the shape function shares. If they do pass, the
// shape function must accept them too, and give the output's sizes.
WildVerdict make_wild_call(const RandomKind& kind, Random& random);

}  // namespace sylvite_test
