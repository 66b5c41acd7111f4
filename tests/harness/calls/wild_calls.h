// Calls whose views and options hold any numbers, up to sizes and strides that no memory has.
#pragma once

#include <gtest/gtest-assertion-result.h>

#include "support/random.h"

namespace sylvite_test {

// A tensor that is too large to exist claims to be on a GPU, which the CPU context refuses only
// once the arguments have passed the checks that the shape function shares. If they do pass, the
// shape function must accept them too, and give the output's sizes.
testing::AssertionResult wild_call_agrees_with_its_shape_function(Random& random);

}  // namespace sylvite_test
