#include "runtime/ops/matmul_plan.h"

#include <algorithm>
#include <utility>

namespace sylvite::runtime {

MatmulPlan MatmulPlan::transposed() const {
  const auto swapped = [](Loop<3> loop) {
    std::swap(loop.strides[kA], loop.strides[kB]);
    return loop;
  };
  MatmulPlan result{
      {operands[kB], operands[kA], operands[kOut]}, swapped(n), swapped(m), swapped(k), {}};
  for (const Loop<3>& loop : batch) result.batch.push_back(swapped(loop));
  return result;
}

MatmulPlan plan_matmul(const std::array<Elements, 3>& operands, const Loops<3>& loops,
                       const Loop<3>& k) {
  MatmulPlan plan{operands, Loop<3>::once(), Loop<3>::once(), k, collapse(loops)};
  plan.n = take_loop(plan.batch, [](const Loop<3>& loop) { return loop.strides[kA] == 0; });
  const auto rows = [](const Loop<3>& loop) { return loop.strides[kB] == 0 ? loop.extent : 0; };
  const Loop<3>* const most = std::ranges::max_element(plan.batch, {}, rows);
  if (most != plan.batch.end() && rows(*most) > 0) plan.m = plan.batch.take(most);
  return plan;
}

}  // namespace sylvite::runtime
