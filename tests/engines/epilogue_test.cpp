// An activation in the library's own product kernels, as an operator would ask for it. However the
// runtime slices a sum, the activation must see only the finished one.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <set>
#include <string>

#include "runtime/product/matmul.h"

namespace sylvite::runtime {
namespace {

// Memory that both the host and the context's device can reach.
class Matrix {
 public:
  Matrix(bool on_cuda, DType type, std::int64_t count) : elements{nullptr, type} {
    const auto bytes = static_cast<std::size_t>(std::max<std::int64_t>(count, 1) * type.bytes());
    void* memory = nullptr;
    if (on_cuda) {
      void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
      reinterpret_cast<int (*)(void**, std::size_t)>(dlsym(driver, "cuMemAllocHost_v2"))(&memory,
                                                                                         bytes);
      memory_.reset(memory, reinterpret_cast<int (*)(void*)>(dlsym(driver, "cuMemFreeHost")));
    } else {
      memory_ = std::make_shared<double[]>(bytes / sizeof(double) + 1);
    }
    elements.data = static_cast<std::byte*>(memory_.get());
  }

  // For whole numbers that the type holds exactly.
  void set(std::int64_t i, int value) const {
    const DType type = elements.type;
    if (type == f32) elements.as<float>()[i] = static_cast<float>(value);
    if (type == i8) elements.as<std::int8_t>()[i] = static_cast<std::int8_t>(value);
    if (type == bf16) {
      elements.as<std::uint16_t>()[i] =
          std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16U;
    }
  }

  [[nodiscard]] double get(std::int64_t i) const {
    if (elements.type == i32) return elements.as<std::int32_t>()[i];
    if (elements.type == f32) return elements.as<float>()[i];
    return std::bit_cast<float>(std::uint32_t{elements.as<std::uint16_t>()[i]} << 16U);
  }

  Elements elements;

 private:
  std::shared_ptr<void> memory_;
};

struct Case {
  std::int64_t m, n, k;
  std::int64_t terms = 1;  // The products that add up to the output, as in a gradient.
  bool b_is_transposed = false;
  bool out_is_transposed = false;
};

class ProductEpilogue : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    sylvite_context_options options{.struct_size = sizeof options, .threads = 2};
    if (on_cuda()) options.device.type = SYLVITE_DEVICE_CUDA;
    if (GetParam() == "baseline") options.isa = SYLVITE_ISA_BASELINE;
    if (sylvite_context_create(&options, &context_) != SYLVITE_OK)
      GTEST_SKIP() << sylvite_last_error();
  }
  void TearDown() override { sylvite_context_destroy(context_); }

  static bool on_cuda() { return GetParam() == "cuda"; }

  // Every row of a is -1 for the first half of the whole sum and +1 for the second, so that partial
  // sums are far below 0. The last step then leaves a column's sum at -1, 0 or 1.
  void check(const Case& c, DType type, DType out_type, double least) {
    const std::int64_t steps = c.k * c.terms;
    const auto column_sum = [&](std::int64_t n) {
      return steps == 0 ? 0 : static_cast<int>(n % 3) - 1;
    };
    const sylvite_status status = run_operator("test", context_, [&](Call& call) {
      const Matrix a(on_cuda(), type, c.m * steps), b(on_cuda(), type, c.n * steps);
      const Matrix out(on_cuda(), out_type, c.m * c.n);
      const Axis b_columns{c.n, c.b_is_transposed ? steps : 1},
          b_rows{steps, c.b_is_transposed ? 1 : c.n};
      for (std::int64_t k = 0; k < steps; ++k) {
        for (std::int64_t m = 0; m < c.m; ++m) a.set(m * steps + k, k < steps / 2 ? -1 : 1);
        for (std::int64_t n = 0; n < c.n; ++n) {
          b.set(n * b_columns.stride + k * b_rows.stride, k < steps - 1 ? 1 : 1 + column_sum(n));
        }
      }
      MatmulPlan plan{.operands = {a.elements, b.elements, out.elements},
                      .m = {c.m, {steps, 0, c.out_is_transposed ? 1 : c.n}},
                      .n = {c.n, {0, b_columns.stride, c.out_is_transposed ? c.m : 1}},
                      .k = {c.k, {1, b_rows.stride, 0}},
                      .epilogue = {least}};
      if (c.terms > 1) plan.sums.push_back({c.terms, plan.k.at(c.k)});
      multiply(call, plan, false);
      if (on_cuda())
        reinterpret_cast<int (*)()>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize"))();

      for (std::int64_t i = 0; i < c.m * c.n; ++i) {
        ASSERT_EQ(out.get(i),
                  std::max<double>(column_sum(c.out_is_transposed ? i / c.m : i % c.n), least))
            << "at " << i << " of " << c.m << " x " << c.n << " x " << c.k << ", " << type << " to "
            << out_type;
      }
    });
    ASSERT_EQ(status, SYLVITE_OK) << sylvite_last_error();
    kernels_.insert(sylvite_context_last_kernel(context_));
  }

  void check_each_type(const Case& c, double least = 0) {
    for (const auto& [type, out_type] :
         {std::pair{f32, f32}, {bf16, bf16}, {bf16, f32}, {i8, i32}}) {
      check(c, type, out_type, least);
    }
  }

  [[nodiscard]] bool has_run(const std::string& method) const {
    return std::ranges::any_of(
        kernels_, [&](const std::string& name) { return name.find(method) != std::string::npos; });
  }

 private:
  sylvite_context* context_ = nullptr;
  std::set<std::string> kernels_;
};

TEST_P(ProductEpilogue, SeesOnlyTheLastSliceOfALongSum) {
  // Longer than any CPU kernel's slice. CUDA's kernels take all of k at once.
  const std::int64_t k = on_cuda() ? 100 : 20000;
  check_each_type({.m = 37, .n = 50, .k = k});
  check_each_type({.m = 1, .n = 50, .k = k});
  check_each_type({.m = 1, .n = 50, .k = k, .b_is_transposed = true});
  check_each_type({.m = 37, .n = 50, .k = k, .out_is_transposed = true});
  if (on_cuda()) {
    EXPECT_TRUE(has_run("tiled") && has_run("direct"));
  } else if (GetParam() == "best" && !has_run("baseline")) {
    EXPECT_TRUE(has_run("packed") && has_run("streaming") && has_run("dot"));
  }
}

TEST_P(ProductEpilogue, SeesOnlyTheLastOfSeveralProducts) {
  check_each_type({.m = 9, .n = 20, .k = 16, .terms = 4});
}

TEST_P(ProductEpilogue, AppliesToASumOfNothing) { check_each_type({.m = 9, .n = 20, .k = 0}, 2); }

TEST_P(ProductEpilogue, DoesNothingByDefault) {
  check_each_type({.m = 9, .n = 20, .k = 16}, Epilogue{}.least);
}

INSTANTIATE_TEST_SUITE_P(On, ProductEpilogue, testing::Values("baseline", "best", "cuda"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sylvite::runtime
