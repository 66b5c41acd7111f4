// The lookups from which the descriptors of the bag's three operators make their calls.
#pragma once

#include <cstdint>

#include "bag/embedding_bag_tester.h"
#include "harness/calls/descriptor.h"
#include "harness/calls/random_calls.h"

namespace sylvite_test {

// Each has the example's batch of bags, with 2-D indices or with offsets.
EmbeddingBagArguments even_lookup(const Example& example, const Tensor& weight);
EmbeddingBagArguments lookup_with_offsets(const Example& example, const Tensor& weight);

// Bags of about 12 entries and one of 3000. Row 0 is a third of all entries.
EmbeddingBagArguments skewed_lookup(const Tensor& weight, Random& random);

// Four bags, of which one is long and one is empty, in a table of 30 rows.
EmbeddingBagArguments small_lookup(const Tensor& weight, Random& random);

// In a table of (4, 8), which the indices need not stay within.
EmbeddingBagArguments lookup_of(const Values& indices, const Values& offsets);

// The table is now and then quantised, if its values are to be f32.
EmbeddingBagArguments any_lookup(RandomCall& any, Dtype dtype, std::int64_t bags,
                                 double chance_of_codes);
EmbeddingBagTester with_any_optional_outputs(RandomCall& any, const EmbeddingBagArguments& lookup);
std::int64_t bag_count(RandomCall& any);

}  // namespace sylvite_test
