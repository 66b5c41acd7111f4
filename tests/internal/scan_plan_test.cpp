#include "runtime/scan/scan_plan.h"

#include <gtest/gtest.h>

#include <array>

#include "protocol/logcumsumexp.h"

namespace sylvite::runtime {
namespace {

using Method = ScanMethod;
using Problem = ScanProblemOf<protocol::kRealScan>;

constexpr std::int64_t kWidth = 16;

// One stride serves the input and the output, and there is no initial state.
Loop<3> loop(std::int64_t extent, std::int64_t stride) { return {extent, {stride, 0, stride}}; }

Problem problem(const Loop<3>& steps, const Loops<3>& scans, DType type = f32) {
  static std::array<std::byte, 2> memory;
  const Elements input{memory.data(), type};
  return {.form = &protocol::kRealScan,
          .tensors = {input, Elements{}, Elements{memory.data() + 1, type}},
          .steps = steps,
          .scans = scans};
}

TEST(ScanPlan, ColumnsRunDirectlyUnlessInPlaceOr16Bit) {
  const Loop<3> steps = loop(100, 64);
  Problem columns = problem(steps, {loop(64, 1)});
  EXPECT_EQ(plan_scan(columns, kWidth).method, Method::columns);
  EXPECT_EQ(plan_scan(problem(steps, columns.scans, bf16), kWidth).method, Method::strips);
  columns.tensors.back() = columns.tensors.front();
  EXPECT_EQ(plan_scan(columns, kWidth).method, Method::strips);
}

TEST(ScanPlan, ColumnsIgnoreTheLayoutOfTheInitialState) {
  Problem columns = problem(loop(100, 64), {loop(64, 1)});
  columns.scans[0].strides[kInitial<3>] = 7;
  EXPECT_EQ(plan_scan(columns, kWidth).method, Method::columns);
}

TEST(ScanPlan, LanesPassOverANarrowInnerDimension) {
  const auto plan = plan_scan(problem(loop(50, 3), {loop(3, 1), loop(1000, 150)}), kWidth);
  EXPECT_EQ(plan.method, Method::strips);
  EXPECT_EQ(plan.lanes.extent, 1000);
  EXPECT_EQ(iterations(plan.rest), 3);
}

TEST(ScanPlan, OneLongRowFillsTheLanesWithSegments) {
  constexpr std::int64_t kLength = 1'000'003;
  const auto plan = plan_scan(problem(loop(kLength, 1), {}), kWidth);
  EXPECT_EQ(plan.method, Method::segments);
  EXPECT_EQ(plan.lanes.extent % kWidth, 0);
  EXPECT_EQ(plan.lanes.strides[0], plan.steps.extent);
  const std::int64_t leftover = kLength - plan.lanes.extent * plan.steps.extent;
  EXPECT_GE(leftover, 0);
  EXPECT_LT(leftover, plan.lanes.extent);
}

}  // namespace
}  // namespace sylvite::runtime
