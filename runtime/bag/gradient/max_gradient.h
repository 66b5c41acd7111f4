// The table's gradient under max, on the CPU, where bags are long. Pooling grad_out would read a
// whole row of it for each entry, though few entries win and each in few columns. This sends each
// element of grad_out straight to its winner.
#pragma once

#include "runtime/bag/gradient/embedding_bag_gradients.h"

namespace sylvite::runtime {

bool pays_to_scatter(const Worker& worker, const BagGradients& p);

// Both check the indices, and return the kernel's name.
const char* scatter_dense_gradient(Worker& worker, const BagGradients& p);
const char* scatter_sparse_gradient(Worker& worker, const BagGradients& p);

}  // namespace sylvite::runtime
