#include "runtime/product/matmul_plan.h"

#include <gtest/gtest.h>

namespace sylvite::runtime {
namespace {

// Each loop is a dimension of the output, with the strides of a, b and out.
MatmulPlan plan(const Loops<3>& loops) { return plan_matmul({}, loops, {{7, {1, 1, 0}}}); }

TEST(MatmulPlan, BatchThatSharesBBecomesRows) {  // (4,5,7) x (1,3,7)^T
  const MatmulPlan p = plan({{4, {35, 0, 15}}, {5, {7, 0, 3}}, {3, {0, 7, 1}}});
  EXPECT_EQ(p.m, (Loop<3>{20, {7, 0, 3}}));
  EXPECT_EQ(p.n, (Loop<3>{3, {0, 7, 1}}));
  EXPECT_TRUE(p.batch.empty());
}

TEST(MatmulPlan, TransposedAKeepsItsOwnRows) {  // (60,7,9)^T x (7,3)
  const Loop<3> batch{60, {63, 0, 27}}, rows{9, {1, 0, 3}};
  EXPECT_EQ(plan_matmul({}, {batch, rows, {3, {0, 1, 1}}}, {{7, {9, 3, 0}}}).m, rows);
}

TEST(MatmulPlan, BatchThatSharesAStaysABatch) {  // (5,7) x (4,3,7)^T
  const MatmulPlan p = plan({{4, {0, 21, 15}}, {5, {7, 0, 3}}, {3, {0, 7, 1}}});
  EXPECT_EQ(p.m.extent, 5);
  EXPECT_EQ(p.n.extent, 3);
  EXPECT_EQ(p.batch, (Loops<3>{{4, {0, 21, 15}}}));
}

TEST(MatmulPlan, OuterBatchOfVectorsBecomesRows) {  // (64,2,1,7) x (2,3,7)^T
  const MatmulPlan p = plan({{64, {14, 0, 6}}, {2, {7, 21, 3}}, {1, {}}, {3, {0, 7, 1}}});
  EXPECT_EQ(p.m, (Loop<3>{64, {14, 0, 6}}));
  EXPECT_EQ(p.batch, (Loops<3>{{2, {7, 21, 3}}}));
}

TEST(MatmulPlan, ChainedBatchesMerge) {  // (2,4,8,5,7) x (2,4,1,3,7)^T
  const MatmulPlan p = plan({{2, {1120, 84, 480}},
                             {4, {280, 21, 120}},
                             {8, {35, 0, 15}},
                             {5, {7, 0, 3}},
                             {3, {0, 7, 1}}});
  EXPECT_EQ(p.m.extent, 40);
  EXPECT_EQ(p.batch, (Loops<3>{{8, {280, 21, 120}}}));
}

TEST(MatmulPlan, BothSidesBroadcastWithZeroStrides) {  // (2,1,5,7) x (1,4,3,7)^T
  const MatmulPlan p = plan({{2, {35, 0, 60}}, {4, {0, 21, 15}}, {5, {7, 0, 3}}, {3, {0, 7, 1}}});
  EXPECT_EQ(p.batch, (Loops<3>{{4, {0, 21, 15}}, {2, {35, 0, 60}}}));
}

TEST(MatmulPlan, SumsThatChainBecomeOneLongK) {  // The gradient of b in (4,5,7) x (7,3).
  const MatmulPlan p =
      plan_matmul({}, {{7, {1, 0, 3}}, {3, {0, 1, 1}}}, {{4, {35, 15, 0}}, {5, {7, 3, 0}}});
  EXPECT_EQ(p.k, (Loop<3>{20, {7, 3, 0}}));
  EXPECT_TRUE(p.sums.empty());
}

TEST(MatmulPlan, RowsStopMergingAtTheLargestExtent) {
  constexpr std::int64_t kRows = 1 << 20;
  const MatmulPlan p =
      plan({{4096, {7 * kRows, 0, 3 * kRows}}, {kRows, {7, 0, 3}}, {3, {0, 7, 1}}});
  EXPECT_EQ(p.m.extent, kRows);
  EXPECT_EQ(iterations(p.batch), 4096);
}

}  // namespace
}  // namespace sylvite::runtime
