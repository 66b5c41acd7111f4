// The last step of a gradient whose input was broadcast: each element's share is added up, in an
// order that depends on the call alone.
#pragma once

#include <array>

#include "protocol/recurrence.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

using protocol::Factor;

struct Products {
  // The terms, their factors and the sums. The terms are f32 or f64, and the others may be 16-bit.
  std::array<Elements, 3> tensors;
  Loops<3> loops;  // Those in which the sums have stride 0 are summed over, and may be empty.
  Factor factor = Factor::multiplies;
  bool adds = false;  // To what the sums hold.
};

// There is at least one sum.
void sum_products(Worker& worker, Products products);

// The same without factors. Each loop has the terms' stride, and then the sums'.
void sum_terms(Worker& worker, Elements terms, Elements sums, const Loops<2>& loops,
               bool adds = false);

// Sets floats to 0 on any device. A stride may be 0.
void write_empty_sums(Worker& worker, Elements sums, const Loops<1>& loops);
void write_empty_sums(Worker& worker, const Tensor& sums);

}  // namespace sylvite::runtime
