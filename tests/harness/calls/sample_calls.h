// Where the shared suites get their calls: every operator's, gathered from the descriptors.
#pragma once

#include <vector>

#include "harness/calls/descriptor.h"

namespace sylvite_test {

Calls every_example(const Example& example);

Calls large_calls(const Descriptor& op, Dtype dtype, Random& random);
Calls every_large_call(Dtype dtype, Random& random);

Calls every_queued_call(const Context& context, Random& random);
Calls every_call_with_bad_data(const Context& context);

// Throws Failure unless the call succeeds.
Bytes bits_on(const Context& context, OperatorTester& call);

// On one thread, in a new context.
std::size_t peak_scratch(OperatorTester& call, const Backend& backend);

// Of each large f32 call, always on the same data.
std::vector<Bytes> sample_bits(const Context& context);

}  // namespace sylvite_test
