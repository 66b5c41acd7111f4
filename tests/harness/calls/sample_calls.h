// Calls of every operator, large enough to be split over threads and to need scratch, each in a
// different way. For tests of what is common to all operators.
#pragma once

#include <memory>
#include <vector>

#include "support/operator_tester.h"
#include "support/random.h"

namespace sylvite_test {

using SampleCalls = std::vector<std::unique_ptr<OperatorTester>>;

template <class Tester>
void add(SampleCalls& calls, const Tester& tester) {
  calls.push_back(std::make_unique<Tester>(tester));
}

// They start on the null context.
SampleCalls sample_calls(Dtype dtype, Random& random);

// Throws Failure unless the call succeeds.
Bytes bits_on(const Context& context, OperatorTester& call);

// On one thread, in a new context.
std::size_t peak_scratch(OperatorTester& call, const Backend& backend);

// Of each f32 sample call, always on the same data.
std::vector<Bytes> sample_bits(const Context& context);

}  // namespace sylvite_test
