// Random calls with a packed weight, for the property tests and the fuzzer. A descriptor cannot
// give them, since its calls must also run on CUDA.
#pragma once

#include "harness/backend.h"
#include "harness/tensors/random.h"

namespace sylvite_test {

// Packs any weight in any format. A call with it must match the reference.
testing::AssertionResult check_any_packed_linear(Random& random, const Context& context);

// Overwrites, cuts or lengthens a packed weight. The call must stay inside the bytes, which end at
// a page that cannot be read, and must refuse just what sylvite_inspect_packed_linear refuses.
testing::AssertionResult check_damaged_packed_linear(Random& random, const Context& context);

}  // namespace sylvite_test
