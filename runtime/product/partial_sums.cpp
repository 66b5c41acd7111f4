#include "runtime/product/partial_sums.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/product/matmul_run.h"

namespace sylvite::runtime {

namespace {

// The output's loops, innermost in memory first. A partial result is dense in that order.
LoopPointers<3> output_loops(MatmulPlan& p) {
  LoopPointers<3> loops{&p.n, &p.m};
  for (Loop<3>& loop : p.batch) loops.push_back(&loop);
  std::ranges::sort(loops, {}, [](const Loop<3>* loop) { return std::abs(loop->strides[kOut]); });
  return loops;
}

}  // namespace

PartialSums::PartialSums(Worker& worker, const MatmulPlan& whole, std::int64_t count)
    : whole_(whole),
      count_(count),
      storage_(worker.scratch, accumulator_for(whole.operands[kOut].type),
               count * whole.results()) {}

void PartialSums::redirect(MatmulPlan& part, std::int64_t i) const {
  part.operands[kOut] = storage_ + i * whole_.results();
  std::int64_t stride = 1;
  for (Loop<3>* const loop : output_loops(part)) {
    loop->strides[kOut] = stride;
    stride *= loop->extent;
  }
}

void PartialSums::add_up(Worker& worker, bool adds_to_output) const {
  static float one = 1;
  static double wide_one = 1;
  const Elements ones{storage_.type == f32 ? reinterpret_cast<std::byte*>(&one)
                                           : reinterpret_cast<std::byte*>(&wide_one),
                      storage_.type};

  MatmulPlan whole = whole_;
  Loops<3> loops;
  std::int64_t stride = 1;
  for (const Loop<3>* const loop : output_loops(whole)) {
    loops.push_back({loop->extent, {0, stride, loop->strides[kOut]}});
    stride *= loop->extent;
  }
  MatmulPlan sum =
      plan_matmul({ones, storage_, whole.operands[kOut]}, loops, {{count_, {0, stride, 0}}});
  sum.adds_to_output = adds_to_output;
  run_method(worker, sum, choose_method(sum, worker.target.isa));
}

}  // namespace sylvite::runtime
