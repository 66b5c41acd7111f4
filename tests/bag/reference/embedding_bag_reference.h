// embedding_bag, one bag at a time.
#pragma once

#include "bag/reference/bag_arguments.h"
#include "harness/tensors/expected.h"

namespace sylvite_test {

Expected embedding_bag_reference(const EmbeddingBagArguments& arguments, Dtype out);
Expected offset2bag_reference(const EmbeddingBagArguments& arguments);
Expected bag_size_reference(const EmbeddingBagArguments& arguments);
Expected max_indices_reference(const EmbeddingBagArguments& arguments);

}  // namespace sylvite_test
