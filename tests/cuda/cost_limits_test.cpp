// Limits on what particular shapes cost, in cuda-sim's counts. Each test prints its figures.
#include <algorithm>
#include <cstdio>

#include "bag/bags.h"
#include "bag/embedding_bag_tester.h"
#include "bag/tables_backward/tester.h"
#include "cuda/counted.h"
#include "product/matmul_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

class CudaCost : public CountedTest {
 protected:
  // Enough scans of this length to make a few hundred tiles.
  Tensor scans_of(std::int64_t steps, bool in_rows = true) {
    const std::int64_t scans = ((1 << 18) / steps + 255) / 256 * 256;
    return random_.reals({f32, in_rows ? Shape{scans, steps} : Shape{steps, scans}});
  }

  double slots_for_each(OperatorTester& scan, const Tensor& input) {
    const double slots = report_of(scan).issue_slots() / static_cast<double>(input.size());
    std::printf("%s: %.0f slots, by %s\n", input.describe().c_str(), slots,
                context_.last_kernel().c_str());
    return slots;
  }

  double slots_of_scan(const Tensor& input, std::int64_t dim = 1) {
    auto scan = logcumsumexp(input, dim);
    return slots_for_each(scan, input);
  }

  Report report_of_gradient(const Shape& a, const Shape& b, MatmulOperand operand,
                            bool of_sum = false) {
    auto tester = matmul(Tensor(f32, a).fill(1), Tensor(f32, b).fill(1));
    const Shape out = tester.inferred_shape();
    const Tensor grad_out = Tensor(f32, of_sum ? Shape{1} : out).fill(1);
    return report_of(tester.gradient_of(
        operand, of_sum ? grad_out.as_strided(out, Strides(out.size())) : grad_out));
  }

  Report report_of_gradients(int tables, std::int64_t length, bool sparse) {
    constexpr std::int64_t kBags = 128, kWidth = 16;
    const Tensor grad_out = Tensor(f32, {kBags, tables * kWidth}).fill(1);
    std::vector<BagBackwardTester> lookups;
    for (int i = 0; i < tables; ++i) {
      const EmbeddingBagArguments lookup{Tensor(f32, {500 + i, kWidth}).fill(1),
                                         random_.integers({i64, {kBags, length}}, 0, 499)};
      lookups.emplace_back(context_, grad_out.slice(1, i * kWidth, (i + 1) * kWidth), lookup);
      if (sparse) lookups.back().sparse();
    }
    BagTablesBackwardTester tester(context_, grad_out, lookups);
    return report_of(tester);
  }
};
SYLVITE_ON_BACKENDS(CudaCost, std::array{kDevices[0]});

TEST_P(CudaCost, ScansOfTheBenchmarksLengths) {
  EXPECT_LE(slots_of_scan(scans_of(1024)), 1.25 * 91);
  EXPECT_LE(slots_of_scan(scans_of(100)), 1.25 * 117);
}

TEST_P(CudaCost, RowsOfAnyLengthFrom16) {
  for (const int steps :
       {16, 17, 20, 23, 33, 45, 65, 129, 200, 256, 257, 512, 513, 1025, 1100, 2049, 4097}) {
    EXPECT_LE(slots_of_scan(scans_of(steps)), 200);
  }
}

TEST_P(CudaCost, Columns) {
  for (const int steps : {16, 32, 100, 1024}) {
    EXPECT_LE(slots_of_scan(scans_of(steps, false), 0), 200);
  }
}

TEST_P(CudaCost, MaskedRows) {
  Tensor input = scans_of(1024);
  Values values = input.values();
  for (double& value : values) value = random_.chance(0.1) ? -HUGE_VAL : value;
  EXPECT_LE(slots_of_scan(input.assign(values)), 160);
}

TEST_P(CudaCost, ScanGradients) {
  for (const int steps : {1024, 200}) {
    const Tensor input = scans_of(steps);
    LogcumsumexpTester gradient(context_, input, 1, input);
    EXPECT_LE(slots_for_each(gradient, input), 600);
  }
}

TEST_P(CudaCost, ScansThatFillTheCardTakeOnePass) {
  auto scan = logcumsumexp(Tensor(f32, {8, 1024, 512}).fill(1), 1);
  EXPECT_EQ(report_of(scan).launches_and_calls(), 1);
}

TEST_P(CudaCost, ABroadcastWeightsGradientAtAnyBatch) {
  for (const std::int64_t batch : {32, 256, 500}) {
    for (const Report& report :
         {report_of_gradient({64, 64}, {batch, 64, 196}, &MatmulArguments::a),
          report_of_gradient({64, 64}, {batch / 2, 64, 256}, &MatmulArguments::a),
          report_of_gradient({batch / 8, 8, 128, 64}, {8, 64, 64}, &MatmulArguments::b),
          report_of_gradient({128, 128}, {batch, 128, 8}, &MatmulArguments::a)}) {
      std::printf("batch %ld: %d launches and calls\n", batch, report.launches_and_calls());
      EXPECT_LE(report.launches_and_calls(), 4);
      EXPECT_EQ(report.events("cublas").size(), 1U);
    }
  }
}

TEST_P(CudaCost, TheGradientOfASumReachesCublas) {
  for (const MatmulOperand operand : {&MatmulArguments::a, &MatmulArguments::b}) {
    for (const Shape& a : {Shape{512, 128}, {4, 128, 128}}) {
      const Report report = report_of_gradient(a, {128, 96}, operand, /*of_sum=*/true);
      EXPECT_EQ(report.events("cublas").size(), 1U);
      EXPECT_LE(report.total_of_launches("global_store_bytes"), 512 * 96 * sizeof(float));
    }
  }
}

TEST_P(CudaCost, ABatchOfSmallProductsIsOneCublasCall) {
  auto tester = matmul(Tensor(f16, {256, 128, 128}).fill(1), Tensor(f16, {256, 128, 1}).fill(1));
  const Report report = report_of(tester);
  EXPECT_EQ(report.events("cublas").size(), 1U);
  EXPECT_EQ(report.launches_and_calls(), 1);
}

// One checks the indices. The other pools, and relays any fault to the host.
TEST_P(CudaCost, BagsThatCannotBeLongTakeTwoLaunchesAndFillTheCard) {
  auto tester = embedding_bag(Tensor(f16, {1000, 64}).fill(1),
                              random_.integers({i64, {2048, 100}}, 0, 999), std::nullopt);
  const std::vector<Event> launches = report_of(tester).events("launch");
  ASSERT_EQ(launches.size(), 2U);
  EXPECT_GE(launches.front().blocks(), 132);
  EXPECT_GE(launches.back().blocks(), 132);
}

TEST_P(CudaCost, TheGradientsOf26TablesShareTheirLaunches) {
  for (const bool sparse : {false, true}) {
    const Report report = report_of_gradients(26, 60, sparse);
    std::printf("%s: %d launches\n", sparse ? "sparse" : "dense", report.launches_and_calls());
    EXPECT_LE(report.launches_and_calls(), 30);
    EXPECT_EQ(report.events("sync").size(), 1U) << "only the test itself may wait";
  }
}

TEST_P(CudaCost, Sorting) {
  constexpr std::int64_t kLength = 1600;
  double instructions = 0;
  for (const Event& launch : report_of_gradients(1, kLength, false).events("launch")) {
    for (const char* step : {"entry_keys", "entry_tiles", "entry_merge"}) {
      if (launch.text("kernel").find(step) == std::string::npos) continue;
      instructions += 32.0 * static_cast<double>(launch.number("warp_instructions"));
    }
  }
  const double each = instructions / (128 * kLength);
  std::printf("%.0f slots for each key\n", each);
  EXPECT_GT(each, 0);
  EXPECT_LE(each, 1500);
}

TEST_P(CudaCost, AProfileNamesEachKernel) {
  auto scan = logcumsumexp(Tensor(f32, {8}).fill(1), 0);
  const std::string launched = report_of(scan).events("launch").at(0).text("kernel");
  EXPECT_TRUE(launched.starts_with("sylvite_" + context_.last_kernel())) << launched;
}

}  // namespace
}  // namespace sylvite_test
