// Scratch for several partial results of one product on the CPU. Each part of the sums writes its
// own, and one more product, by a row of ones, adds them up in order.
#pragma once

#include <cstdint>

#include "runtime/product/matmul_plan.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

class PartialSums {
 public:
  // `whole` must outlive this.
  PartialSums(Worker& worker, const MatmulPlan& whole, std::int64_t count);

  // Makes a part of the whole plan write to partial result `i`.
  void redirect(MatmulPlan& part, std::int64_t i) const;
  // Into the whole plan's output.
  void add_up(Worker& worker, bool adds_to_output) const;

 private:
  const MatmulPlan& whole_;
  std::int64_t count_;
  Lease storage_;
};

}  // namespace sylvite::runtime
