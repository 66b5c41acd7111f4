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
                    tuned,
                    adds_to_output};
  for (const Loop<3>& loop : batch) result.batch.push_back(swapped(loop));
  for (const Loop<3>& loop : sums) result.sums.push_back(swapped(loop));
  return result;
}

MatmulPlan MatmulPlan::batched() const {
  MatmulPlan result = *this;
  Loop<3>* longest = m.extent > n.extent ? &result.m : &result.n;
  for (Loop<3>& loop : result.batch) longest = loop.extent >= longest->extent ? &loop : longest;
  Loops<3> in_order = {std::exchange(*longest, Loop<3>::once())};
  for (const Loop<3>& loop : result.batch) {
    if (loop.extent > 1) in_order.push_back(loop);
  }
  result.batch = in_order;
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
  // Where an operand is expanded, both may stay put, and such a loop can serve as m instead.
  const auto is_of_b = [](const Loop<3>& loop) {
    return loop.strides[kA] == 0 && loop.strides[kB] != 0;
  };
  const bool b_moves = std::ranges::any_of(plan.batch, is_of_b);
  plan.n = take_loop(plan.batch, [&](const Loop<3>& loop) {
    return b_moves ? is_of_b(loop) : loop.strides[kA] == 0;
  });
  // The loop along which the output is contiguous belongs in the matrix. Failing that, a had better
  // be contiguous along m if it is not along k.
  const auto rows = [&](const Loop<3>& loop) -> std::int64_t {
    if (loop.strides[kB] != 0) return 0;
    if (loop.extent >= 8 && loop.strides[kOut] == 1) return INT64_MAX;
    const bool leads = loop.strides[kA] == 1 && loop.extent >= 8 && plan.k.strides[kA] > 1;
    return leads ? INT64_MAX - 1 : loop.extent;
  };
  const Loop<3>* const most = std::ranges::max_element(plan.batch, {}, rows);
  if (most != plan.batch.end() && rows(*most) > 0) plan.m = plan.batch.take(most);
  return plan;
}

}  // namespace sylvite::runtime
