#include "runtime/ops/logcumsumexp_plan.h"

#include <gtest/gtest.h>

#include <array>

namespace sylvite::runtime {
namespace {

using Method = ScanPlan::Method;

constexpr std::int64_t kWidth = 16;

ScanProblem problem(const Loop<2>& steps, const Loops<2>& scans, DType type = f32) {
  static std::array<std::byte, 2> memory;
  return {{memory.data(), type}, {memory.data() + 1, type}, steps, scans, false};
}

TEST(ScanPlan, ColumnsRunDirectlyUnlessInPlaceOr16Bit) {
  const Loop<2> steps{100, {64, 64}};
  ScanProblem columns = problem(steps, {{64, {1, 1}}});
  EXPECT_EQ(plan_scan(columns, kWidth).method, Method::columns);
  EXPECT_EQ(plan_scan(problem(steps, columns.scans, bf16), kWidth).method, Method::strips);
  columns.out = columns.input;
  EXPECT_EQ(plan_scan(columns, kWidth).method, Method::strips);
}

TEST(ScanPlan, LanesPassOverANarrowInnerDimension) {
  const ScanPlan plan = plan_scan(problem({50, {3, 3}}, {{3, {1, 1}}, {1000, {150, 150}}}), kWidth);
  EXPECT_EQ(plan.method, Method::strips);
  EXPECT_EQ(plan.lanes.extent, 1000);
  EXPECT_EQ(iterations(plan.rest), 3);
}

TEST(ScanPlan, OneLongRowFillsTheLanesWithSegments) {
  constexpr std::int64_t kLength = 1'000'003;
  const ScanPlan plan = plan_scan(problem({kLength, {1, 1}}, {}), kWidth);
  EXPECT_EQ(plan.method, Method::segments);
  EXPECT_EQ(plan.lanes.extent % kWidth, 0);
  EXPECT_EQ(plan.lanes.strides[0], plan.steps.extent);
  const std::int64_t leftover = kLength - plan.lanes.extent * plan.steps.extent;
  EXPECT_GE(leftover, 0);
  EXPECT_LT(leftover, plan.lanes.extent);
}

}  // namespace
}  // namespace sylvite::runtime
