// The runtime's drivers on a form and kernels that are not the library's: out = h * gate + bias,
// where h is a recurrence. So there are four operands and an initial state.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/context/call.h"
#include "runtime/scan/scan_cpu.h"
#include "runtime/scan/scan_cuda.h"
#include "scan_recurrences.h"
#include "tables/gated_blocked_scan.h"
#include "tables/gated_blocked_scan_sums.h"
#include "tables/gated_scan.h"
#include "tables/gated_scan_sums.h"

namespace sylvite::runtime {
namespace {

using Problem = ScanProblemOf<protocol::kGatedRecurrence>;
enum Position : std::uint8_t { kA, kB, kGate, kBias, kState, kOut, kTensors };

enum Dimension : std::uint8_t { kLane, kStep, kSlab };
using Three = std::array<int, 3>;  // By Dimension.

// The dimensions that a tensor has, innermost first. It is broadcast along the others.
using Order = std::vector<Dimension>;
const Order kColumns = {kLane, kStep, kSlab}, kRows = {kStep, kLane, kSlab};

void for_each_place(const Three& sizes, const std::function<void(const Three&)>& visit) {
  for (int slab = 0; slab < sizes[kSlab]; ++slab) {
    for (int lane = 0; lane < sizes[kLane]; ++lane) {
      for (int step = 0; step < sizes[kStep]; ++step) visit({lane, step, slab});
    }
  }
}

// On the host, in f32 or bf16.
struct Array {
  Array(const Three& sizes, const Order& order, DType type, float (*values)(int, int, int))
      : type(type) {
    Three own = {1, 1, 1};
    std::int64_t count = 1;
    for (const Dimension d : order) {
      strides[d] = count;
      count *= own[d] = sizes[d];
    }
    bytes.resize(count * type.bytes());
    for_each_place(own, [&](const Three& at) { set(at, values(at[0], at[1], at[2])); });
  }

  // A bf16 is the high half of an f32.
  void set(const Three& at, float value) {
    std::memcpy(&bytes[offset(at)], reinterpret_cast<std::byte*>(&value + 1) - type.bytes(),
                type.bytes());
  }
  [[nodiscard]] float get(const Three& at) const {
    float value = 0;
    std::memcpy(reinterpret_cast<std::byte*>(&value + 1) - type.bytes(), &bytes[offset(at)],
                type.bytes());
    return value;
  }
  [[nodiscard]] std::int64_t offset(const Three& at) const {
    return (at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2]) * type.bytes();
  }

  DType type;
  Offsets<3> strides{};
  std::vector<std::byte> bytes;
};

struct Case {
  Three sizes;
  Order order;                    // Of the output, and of each operand unless it has its own...
  std::vector<Order> own_orders;  // ...for a, b and gate.
  DType narrow = f32;             // The type of b and of the initial state.
  bool has_initial = true;
  bool in_place = false;  // The output is the bias.
  bool reverse = false;
  bool exclusive = false;
};

std::vector<Array> arrays_for(const Case& c) {
  const auto order = [&](int t) { return c.own_orders.empty() ? c.order : c.own_orders[t]; };
  const auto initial = [](int lane, int, int slab) { return initial_at(lane, slab); };
  return {{c.sizes, order(kA), f32, a_at},
          {c.sizes, order(kB), c.narrow, b_at},
          {c.sizes, order(kGate), f32, gate_at},
          {c.sizes, c.order, f32, bias_at},
          {c.sizes, {kSlab, kLane}, c.narrow, initial},
          {c.sizes, c.order, f32, gate_at}};
}

Array plain_loop(const Case& c, const std::vector<Array>& given) {
  Array out = given[kOut];
  float h = 0;
  for_each_place(c.sizes, [&](Three at) {
    if (at[kStep] == 0) h = c.has_initial ? given[kState].get(at) : 0;
    if (c.reverse) at[kStep] = c.sizes[kStep] - 1 - at[kStep];
    const float before = h;
    h = given[kA].get(at) * h + given[kB].get(at);
    out.set(at, (c.exclusive ? before : h) * given[kGate].get(at) + given[kBias].get(at));
  });
  return out;
}

Problem describe(const Case& c, const std::vector<Array>& arrays,
                 const std::array<Elements, kTensors>& tensors) {
  const auto along = [&](Dimension d) {
    Loop<kTensors> loop{c.sizes[d], {}};
    for (int t = 0; t < kTensors; ++t) {
      if (tensors[t].data != nullptr) loop.strides[t] = arrays[t].strides[d];
    }
    return loop;
  };
  Problem problem{.form = &protocol::kGatedRecurrence,
                  .tensors = tensors,
                  .steps = along(kStep),
                  .scans = collapse<kTensors>({along(kLane), along(kSlab)}),
                  .exclusive = c.exclusive};
  if (c.reverse) problem.turn_round();
  return problem;
}

// The parameter is "cpu" or "cuda".
class ScanDriver : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    sylvite_context_options options{.struct_size = sizeof(options), .threads = 3};
    if (on_cuda()) options = {.struct_size = sizeof(options), .device = {SYLVITE_DEVICE_CUDA, 0}};
    const sylvite_status status = sylvite_context_create(&options, &context_);
    if (status != SYLVITE_OK && on_cuda()) GTEST_SKIP() << sylvite_last_error();
    ASSERT_EQ(status, SYLVITE_OK);
  }
  void TearDown() override { sylvite_context_destroy(context_); }

  static bool on_cuda() { return GetParam() == "cuda"; }

  // Checks it as given, and then in each other way. Returns the name of the first's kernel.
  std::string check_every_way(const Case& c) {
    const std::string kernel = check(c);
    for (bool Case::* const flag :
         {&Case::has_initial, &Case::in_place, &Case::reverse, &Case::exclusive}) {
      Case other = c;
      other.*flag = !(c.*flag);
      check(other);
    }
    return kernel;
  }

  ScanMethod method_{};  // Of the last scan on the CPU.

 private:
  std::string check(const Case& c) {
    std::vector<Array> arrays = arrays_for(c);
    const Array expected = plain_loop(c, arrays);
    Call call(context_);
    Worker& worker = call.worker();
    std::deque<Lease> on_device;
    std::array<Elements, kTensors> tensors{};
    for (int t = 0; t < kTensors; ++t) {
      std::vector<std::byte>& bytes = arrays[t].bytes;
      tensors[t] = {bytes.data(), arrays[t].type};
      if (!on_cuda()) continue;
      tensors[t].data = on_device.emplace_back(worker.scratch, u8, std::ssize(bytes)).data;
      copy("cuMemcpyHtoD_v2", tensors[t].data, bytes.data(), bytes.size());
    }
    if (!c.has_initial) tensors[kState] = {};
    if (c.in_place) tensors[kOut] = tensors[kBias];

    const Problem problem = describe(c, arrays, tensors);
    Array& out = arrays[c.in_place ? kBias : kOut];
    std::string kernel;
    if (on_cuda()) {
      kernel =
          scan_cuda(worker, {gated_blocked_scan_kernels, gated_blocked_scan_sums_kernels}, problem);
      copy("cuMemcpyDtoH_v2", out.bytes.data(), tensors[kOut].data, out.bytes.size());
    } else {
      method_ = plan_scan(problem, gated_scan_kernels.front().tile_columns()).method;
      kernel = scan_cpu(worker, {gated_scan_kernels, gated_scan_sums_kernels}, problem);
    }
    int wrong = 0;
    for_each_place(c.sizes,
                   [&](const Three& at) { wrong += out.get(at) != expected.get(at) ? 1 : 0; });
    EXPECT_EQ(wrong, 0) << kernel << " on " << testing::PrintToString(c.sizes) << ", initial "
                        << c.has_initial << ", in place " << c.in_place << ", reverse " << c.reverse
                        << ", exclusive " << c.exclusive;
    return kernel;
  }

  static void copy(const char* function, void* to, const void* from, std::size_t bytes) {
    void* const found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), function);
    ASSERT_EQ(reinterpret_cast<int (*)(void*, const void*, std::size_t)>(found)(to, from, bytes),
              0);
  }

  sylvite_context* context_ = nullptr;
};

TEST_P(ScanDriver, ShortScans) {
  for (const Three sizes : {Three{1, 1, 1}, Three{3, 2, 1}, Three{19, 5, 2}}) {
    check_every_way({sizes, kColumns});
    check_every_way({sizes, kRows});
  }
}

TEST_P(ScanDriver, ColumnsWithRaggedEdges) {
  EXPECT_NE(check_every_way({{21, 75, 3}, kColumns}).find("columns"), std::string::npos);
  if (!on_cuda()) {
    EXPECT_EQ(method_, ScanMethod::columns);
  }
  check_every_way({{9, 203, 1}, kColumns});
}

TEST_P(ScanDriver, RowsWithRaggedEdges) {
  EXPECT_NE(check_every_way({{21, 75, 2}, kRows}).find("rows"), std::string::npos);
  EXPECT_NE(check_every_way({{9, 136, 1}, kRows}).find(on_cuda() ? "vectors" : "rows"),
            std::string::npos);
}

// On CUDA there are then more tiles than one tile of their totals holds.
TEST_P(ScanDriver, LongRowsAreCutInSegments) {
  check_every_way({{2, 4501, 1}, kRows});
  if (!on_cuda()) {
    EXPECT_EQ(method_, ScanMethod::segments);
  }
}

TEST_P(ScanDriver, EachOperandHasItsOwnStrides) {
  check_every_way({{19, 72, 2}, kRows, {{kStep}, kRows, {kStep, kLane}}});
  check_every_way({{19, 72, 2}, kRows, {{kLane}, kColumns, {}}});
  check_every_way({{19, 72, 2}, kColumns, {{kStep, kSlab}, kRows, {kLane}}});
  check_every_way({{1, 900, 2}, kRows, {{kSlab}, {kSlab, kStep}, {kStep}}});
}

TEST_P(ScanDriver, SomeTensorsHave16Bits) {
  check_every_way({.sizes = {19, 72, 2}, .order = kRows, .narrow = bf16});
  check_every_way({.sizes = {19, 72, 2}, .order = kColumns, .narrow = bf16});
}

INSTANTIATE_TEST_SUITE_P(On, ScanDriver, testing::Values("cpu", "cuda"),
                         [](const auto& each) { return each.param; });

TEST(ScanProblem, RefusesAFormWithOtherOperands) {
  Worker worker({}, Allocator::standard());
  EXPECT_THROW(scan_cpu(worker, {}, Problem{.form = &protocol::kRecurrence}), Failure);
}

}  // namespace
}  // namespace sylvite::runtime
