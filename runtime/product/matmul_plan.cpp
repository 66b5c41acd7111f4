#include "runtime/product/matmul_plan.h"

#include <algorithm>
#include <utility>

namespace sylvite::runtime {

MatmulPlan MatmulPlan::transposed() const {
  const auto swapped = [](Loop<3> loop) {
    std::swap(loop.strides[kA], loop.strides[kB]);
    return loop;
  };
  MatmulPlan result{{operands[kB], operands[kA], operands[kOut]},
                    swapped(n),
                    swapped(m),
                    swapped(k),
                    {},
                    {},
                    epilogue,
                    tuned};
  for (const Loop<3>& loop : batch) result.batch.push_back(swapped(loop));
  for (const Loop<3>& loop : sums) result.sums.push_back(swapped(loop));
  return result;
}

LoopPointers<3> MatmulPlan::loops(Loop<3>& first, Loop<3>& second) {
  LoopPointers<3> all{&first, &second};
  for (Loop<3>& loop : batch) all.push_back(&loop);
  for (Loop<3>& loop : sums) all.push_back(&loop);
  return all;
}

MatmulPlan plan_matmul(const std::array<Elements, 3>& operands, const Loops<3>& loops,
                       const Loops<3>& sums) {
  MatmulPlan plan{operands,        Loop<3>::once(), Loop<3>::once(),
                  Loop<3>::once(), collapse(loops), collapse(sums, kA)};
  if (std::ranges::count(sums, 0, &Loop<3>::extent) > 0) {
    plan.k.extent = 0;
    plan.sums = {};
  } else if (!plan.sums.empty()) {
    plan.k = plan.sums.take(std::ranges::max_element(plan.sums, {}, &Loop<3>::extent));
  }
  plan.n = take_loop(plan.batch, [](const Loop<3>& loop) { return loop.strides[kA] == 0; });
  // Unless a is contiguous along k, it had better be along m.
  const auto rows = [&](const Loop<3>& loop) -> std::int64_t {
    if (loop.strides[kB] != 0) return 0;
    const bool leads = loop.strides[kA] == 1 && loop.extent >= 8 && plan.k.strides[kA] > 1;
    return leads ? INT64_MAX : loop.extent;
  };
  const Loop<3>* const most = std::ranges::max_element(plan.batch, {}, rows);
  if (most != plan.batch.end() && rows(*most) > 0) plan.m = plan.batch.take(most);
  return plan;
}

}  // namespace sylvite::runtime
