// What the benchmark workloads cost in memory traffic and calls, as cuda-sim counts them. This is
// what can be known of their speed without a card. Each test prints its figures.
#include <algorithm>
#include <cstdio>

#include "bag/bags.h"
#include "bag/embedding_bag_backward_tester.h"
#include "bag/embedding_bag_tables_tester.h"
#include "bag/embedding_bag_tester.h"
#include "cuda/counted.h"
#include "cuda/ptx.h"
#include "linear/linear_tester.h"
#include "product/matmul_tester.h"
#include "rows/layer_norm_tester.h"
#include "rows/softmax_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace sylvite_test {
namespace {

using CudaTraffic = CountedTest;
SYLVITE_ON_BACKENDS(CudaTraffic, std::array{kDevices[0]});

struct BagWorkload {
  const char* name;
  std::int64_t width;
  std::int64_t length;
  Dtype dtype = f32;
  std::int32_t mode = SYLVITE_BAG_SUM;
  bool padded = false;
  double limit = 1.15;
};

// The simulator has no cache, so the numbers of rows and bags make no difference to the ratio.
TEST_P(CudaTraffic, BagsLoadLittleMoreThanTheirRowsAndSeveralAtATime) {
  constexpr std::int64_t kRows = 1000;
  constexpr std::int64_t kBags = 128;
  for (const auto& [name, width, length, dtype, mode, padded, limit] : std::to_array<BagWorkload>({
           {"dlrm", 64, 100},
           {"wide", 128, 20},
           {.name = "short", .width = 128, .length = 2, .limit = 1.35},
           {"hot", 256, 64},
           {"text 100", 100, 64, f32, SYLVITE_BAG_MEAN},
           {"text 300", 300, 64, f32, SYLVITE_BAG_MEAN},
           {.name = "padded", .width = 64, .length = 100, .padded = true},
           {"max", 64, 100, f32, SYLVITE_BAG_MAX},
           {"f16", 64, 100, f16},
           {"bf16", 64, 100, bf16},
           {"double", 64, 100, f64},
       })) {
    const Bags bags(std::vector(kBags, length));
    const Tensor indices = random_.integers({i64, {bags.entries}}, 0, kRows - 1);
    auto tester = embedding_bag(Tensor(dtype, {kRows, width}).fill(1), indices, bags.offsets());
    if (padded) tester.padding_idx(0);
    const double sectors = report_of(tester.mode(mode)).total_of_launches("global_load_sectors");
    const double loaded = sectors * kSectorBytes / (bags.entries * width * size_of(dtype));
    const int in_flight = wide_loads_in_flight(context_.last_kernel());
    std::printf("%-9s %.3fx the rows' bytes, %d loads in flight\n", name, loaded, in_flight);
    EXPECT_GT(loaded, 0.99) << name;
    EXPECT_LE(loaded, limit) << name;
    EXPECT_GE(in_flight, 4) << name << " ran " << context_.last_kernel();
  }
}

TEST_P(CudaTraffic, OffsetsOutOfOrderDoNotMakeEveryBagLong) {
  constexpr std::int64_t kEntries = 4096;
  Values offsets(256);
  for (std::size_t i = 1; i < offsets.size(); i += 2) offsets[i] = kEntries;
  auto tester = embedding_bag(Tensor(f32, {4, 8}).fill(1), Tensor(i32, {kEntries}).fill(0),
                              Tensor::vector(i32, offsets));
  Outcome outcome = SYLVITE_OK;
  Report report;
  tester.through([&](const Invoke& invoke, const DeviceCopies&) {
    report = Report([&] { outcome = invoke_and_wait(invoke, context_); });
    return outcome;
  });
  EXPECT_TRUE(failed(tester.run(), SYLVITE_INVALID_ARGUMENT, {"offsets[2]"}));
  EXPECT_LT(report.total_of_launches("global_load_sectors"), kEntries);
}

TEST_P(CudaTraffic, UpTo32TablesOfOneKindShareTheirLaunches) {
  const auto launches_for = [&](std::int64_t tables) {
    std::vector<EmbeddingBagTester> lookups;
    for (std::int64_t i = 0; i < tables; ++i) {
      const Bags bags({1 + i % 5, 0, 3});
      lookups.push_back(embedding_bag(Tensor(f32, {3 + i, 128}).fill(1),
                                      Tensor(i64, {bags.entries}).fill(2), bags.offsets()));
    }
    BagTablesTester tester(context_, lookups);
    const std::size_t launches = report_of(tester).events("launch").size();
    std::printf("%ld tables: %zu launches\n", tables, launches);
    return launches;
  };
  const std::size_t for_two = launches_for(2);
  EXPECT_GT(for_two, 0U);
  EXPECT_EQ(launches_for(26), for_two);
  EXPECT_EQ(launches_for(32), for_two);
  EXPECT_LE(launches_for(64), 2 * for_two);
}

// A thread that walked all the entries would take at least an instruction for each.
TEST_P(CudaTraffic, NoThreadWalksAllOfALongBagOrOfAPopularRow) {
  constexpr std::int64_t kEntries = 60000;
  const EmbeddingBagArguments one_bag = {Tensor(f32, {4, 4}).fill(1),
                                         Tensor(i32, {kEntries}).fill(2), Tensor::vector(i32, {0})};
  Calls calls;
  add(calls, EmbeddingBagTester(context_, one_bag));
  add(calls, BagBackwardTester(context_, Tensor(f32, {1, 4}).fill(1), one_bag));
  for (const auto& call : calls) {
    for (const Event& launch : report_of(*call).events("launch")) {
      EXPECT_LT(launch.number("max_thread_instructions"), kEntries / 2) << launch.line;
    }
  }
}

class CudaScanTraffic : public CudaTraffic {
 protected:
  void expect_efficient(const Shape& shape, std::int64_t dim, bool reverse = false) {
    const Tensor input = random_.reals({f32, shape});
    const Report report = report_of(logcumsumexp(input, dim).reverse(reverse));
    const double loaded = report.total_of_launches("global_load_sectors") * kSectorBytes;
    const double stored = report.total_of_launches("global_store_sectors") * kSectorBytes;
    const double traffic = (loaded + stored) / (2 * input.size() * sizeof(float));
    const double load_use = report.total_of_launches("global_load_bytes") / loaded;
    const double store_use = report.total_of_launches("global_store_bytes") / stored;
    std::int64_t blocks = 0;
    for (const Event& launch : report.events("launch")) blocks = std::max(blocks, launch.blocks());

    std::printf("%.3fx read-once write-once, sector use %.3f (loads) %.3f (stores), %ld blocks\n",
                traffic, load_use, store_use, blocks);
    EXPECT_GE(traffic, 1);
    EXPECT_LE(traffic, 1.6);
    EXPECT_GE(load_use, 0.9);
    EXPECT_GE(store_use, 0.9);
    EXPECT_GE(blocks, 200);
  }
};
SYLVITE_ON_BACKENDS(CudaScanTraffic, std::array{kDevices[0]});

TEST_P(CudaScanTraffic, Rows) { expect_efficient({4096, 1024}, 1); }
TEST_P(CudaScanTraffic, Columns) { expect_efficient({4096, 1024}, 0); }
TEST_P(CudaScanTraffic, MinGru) { expect_efficient({8, 1024, 512}, 1); }
TEST_P(CudaScanTraffic, ListMle) { expect_efficient({8192, 100}, 1, /*reverse=*/true); }
TEST_P(CudaScanTraffic, OneLongRow) { expect_efficient({4194304}, 0); }

class CudaProductTraffic : public CudaTraffic {
 protected:
  // No kernel may run beside it, so nothing was packed or expanded.
  Event only_cublas_call(const Shape& a, const Shape& b, bool transpose_b = false) {
    auto tester = matmul(Tensor(f32, a).fill(1), Tensor(f32, b).fill(1));
    const Report report = report_of(tester.transpose_b(transpose_b));
    const std::vector<Event> calls = report.events("cublas");
    for (const Event& call : calls) std::puts(call.line.c_str());
    EXPECT_EQ(calls.size(), 1U);
    EXPECT_TRUE(report.events("launch").empty());
    EXPECT_TRUE(report.events("copy").empty());
    return calls.at(0);
  }
};
SYLVITE_ON_BACKENDS(CudaProductTraffic, std::array{kDevices[0]});

// cuBLAS is column-major, so rows are its n.
TEST_P(CudaProductTraffic, SharedWeightIsOneCallOf512Rows) {
  const Event call = only_cublas_call({4, 128, 768}, {1, 768, 768}, /*transpose_b=*/true);
  EXPECT_EQ(call.number("n"), 512);
  EXPECT_EQ(call.number("batch"), 1);
  EXPECT_EQ(call.number("rounded_inputs"), 0);
}

TEST_P(CudaProductTraffic, GroupedQueryAttentionIsOneStridedCall) {
  const Event call = only_cublas_call({8, 4, 8, 128, 128}, {8, 4, 1, 128, 128});
  EXPECT_EQ(call.number("n"), 8 * 128);
  EXPECT_EQ(call.number("batch"), 8 * 4);
  EXPECT_EQ(call.number("stride_a"), 128 * 128);
}

TEST_P(CudaTraffic, LinearIsOneLaunchWithOneCublasCallBeforeItIfLarge) {
  for (const Dtype dtype : {f16, f32}) {
    for (const auto& [size, cublas_calls] : {std::pair{8, 0U}, {64, 1U}}) {
      const Tensor rows = Tensor(dtype, {2, size, size}).fill(1);
      LinearTester tester(context_, rows, Tensor(dtype, {size, size}).fill(1));
      tester.bias(Tensor(dtype, {size}).fill(1)).activation(SYLVITE_ACTIVATION_GELU).residual(rows);
      const Report report = report_of(tester);
      EXPECT_EQ(report.events("cublas").size(), cublas_calls);
      EXPECT_EQ(report.events("launch").size(), 1U);
    }
  }
}

TEST_P(CudaTraffic, NormsAreOneLaunch) {
  for (const Shape& shape : {Shape{4, 3, 20, 384}, {2, 5000}}) {
    const Tensor rows = Tensor(f16, shape).fill(1);
    LayerNormTester layer_norm(context_, rows, {.residual = rows});
    SoftmaxTester softmax(context_, rows);
    EXPECT_EQ(report_of(layer_norm).events("launch").size(), 1U);
    EXPECT_EQ(report_of(softmax).events("launch").size(), 1U);
  }
}

TEST_P(CudaTraffic, NoAllocationCopyOrWaitAfterWarmUp) {
  expect_of_every_call([&](const Invoke& invoke, const DeviceCopies& tensors) {
    warm_up(invoke, tensors);
    tensors.upload();
    const Report report([&] {
      require(succeeded(invoke(context_.get())));
      wait_for(device(), context_.stream());
    });
    for (const char* kind : {"alloc", "free", "copy"}) {
      for (const Event& event : report.events(kind)) ADD_FAILURE() << event.line;
    }
    EXPECT_EQ(report.events("sync").size(), 1U) << "only the test itself may wait";
    return SYLVITE_OK;
  });
}

}  // namespace
}  // namespace sylvite_test
