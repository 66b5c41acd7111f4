// How much scratch operators take, and what happens without it, as a host's allocator sees it.
#include "support/embedding_bag_backward_tester.h"
#include "support/fixture.h"
#include "support/host_allocator.h"
#include "support/sample_calls.h"

namespace sylvite_test {
namespace {

struct Operands {
  Dtype dtype;
  Layout layout;
};

// Ready for a kernel, in need of widening, and in need of packing.
constexpr auto kOperands = std::to_array<Operands>(
    {{f32, Layout::row_major}, {f16, Layout::row_major}, {f64, Layout::every_other}});

class Scratch : public BackendTest {
 protected:
  std::size_t peak_of(OperatorTester&& call) { return peak_scratch(call, GetParam()); }
};
SYLVITE_ON_BACKENDS(Scratch, kKernelBackends);

class MatmulScratch : public Scratch {
 protected:
  // Beyond the workspace that a BLAS takes for the smallest product too.
  std::size_t peak_of_product(const Operands& operands, const Shape& a, const Shape& b) {
    const auto peak = [&](const Shape& left, const Shape& right) {
      const auto [dtype, layout] = operands;
      return peak_of(
          matmul(Tensor(dtype, left, layout).fill(1), Tensor(dtype, right, layout).fill(1)));
    };
    return peak(a, b) - (GetParam().matmul == SYLVITE_MATMUL_BLAS ? peak({2, 2}, {2, 2}) : 0);
  }
};
SYLVITE_ON_BACKENDS(MatmulScratch, kMatmulBackends);

TEST_P(MatmulScratch, BroadcastOperandIsNeverExpanded) {
  constexpr std::int64_t kFactor = 64;
  for (const Operands& operands : kOperands) {
    const auto far_below_copies_of = [&](const Shape& shared) {
      return kFactor * element_count(shared) * size_of(operands.dtype) / 4;
    };
    const Shape matrix = {1, 256, 256};
    const Shape matrices = {16, 100, 100};
    EXPECT_LT(peak_of_product(operands, {kFactor, 8, 256}, matrix), far_below_copies_of(matrix));
    EXPECT_LT(peak_of_product(operands, matrix, {kFactor, 256, 8}), far_below_copies_of(matrix));
    EXPECT_LT(peak_of_product(operands, {kFactor, 16, 1, 100}, matrices),
              far_below_copies_of(matrices));
  }
}

// Even at the smaller factor, the batch and the result have a million elements each, which is more
// than a block of fixed size should hold. A simulated device gets as many matrices, but small ones.
TEST_P(MatmulScratch, DoesNotGrowWithTheBroadcastFactor) {
  const std::int64_t size = on_simulated_device() ? 2 : 64;
  for (const Operands& operands : kOperands) {
    const auto peaks_at = [&](std::int64_t factor) {
      return std::array{peak_of_product(operands, {factor, 16, size}, {size, size}),
                        peak_of_product(operands, {size, size}, {factor, size, 16}),
                        peak_of_product(operands, {factor, 2, 8, size}, {2, size, size})};
    };
    const auto smaller = peaks_at(1024);
    const auto larger = peaks_at(2048);
    for (std::size_t i = 0; i < smaller.size(); ++i) {
      EXPECT_LE(larger[i], smaller[i]) << "product " << i << " of " << name_of(operands.dtype);
    }
  }
}

TEST_P(Scratch, BagsMakeNoGatheredCopyOfTheirRows) {
  constexpr std::int64_t kEntries = 40000;
  constexpr std::int64_t kWidth = 256;
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const std::size_t peak =
        peak_of(embedding_bag(Tensor(f32, {10, kWidth}, layout).fill(1),
                              Tensor(i64, {4, kEntries / 4}).fill(3), std::nullopt));
    EXPECT_LT(peak, kEntries * kWidth * sizeof(float) / 16);
  }
}

TEST_P(Scratch, BagGradientsMakeNoCopyOfGradOutForEachEntry) {
  constexpr std::int64_t kEntries = 8000;
  constexpr std::int64_t kWidth = 512;
  const EmbeddingBagArguments forward = {Tensor(f32, {10, kWidth}),
                                         random_.integers({i64, {4, kEntries / 4}}, 0, 9)};
  const std::size_t peak =
      peak_of(BagBackwardTester(context_, Tensor(f32, {4, kWidth}).fill(1), forward));
  EXPECT_LT(peak, kEntries * kWidth * sizeof(float) / 8);
}

TEST_P(Scratch, EachFailedAllocationIsReportedAndLeavesTheContextUsable) {
  int failures = 0;
  for (const auto& call : sample_calls(f16, random_)) {
    ASSERT_TRUE(succeeded(call->on(context_).run()));
    const Bytes expected = call->output_bits();
    for (std::int64_t successes = 0;; ++successes) {
      HostAllocator allocator(GetParam().device);
      call->on(Context(GetParam(), allocator.options(2)));
      allocator.fail_after(successes);
      Outcome outcome = call->run();
      if (allocator.has_failed()) {
        ++failures;
        EXPECT_TRUE(failed(outcome, SYLVITE_OUT_OF_MEMORY, {})) << call->describe();
        allocator.recover();
        outcome = call->run();
      }
      EXPECT_TRUE(succeeded(outcome) && call->output_bits() == expected) << call->describe();
      call->on({});
      if (!allocator.has_failed()) break;
    }
  }
  EXPECT_GT(failures, 0);
}

TEST_P(Scratch, ACallThatStartsAgainAfterAFailedAllocationGivesTheSameBits) {
  for (const auto& call : sample_calls(f16, random_)) {
    const Bytes expected = bits_on(context_, *call);
    for (std::int64_t successes = 0;; ++successes) {
      if (!is_sampled(3)) continue;
      HostAllocator allocator(GetParam().device);
      allocator.fail_once_after(successes);
      EXPECT_TRUE(bits_on(Context(GetParam(), allocator.options(2)), *call) == expected)
          << call->describe();
      call->on({});
      if (!allocator.has_failed()) break;
    }
  }
}

// The harness compares an input that is also the output, after a call that has failed.
TEST_P(Scratch, AScanInPlaceHasAllOfItBeforeItWrites) {
  const std::int64_t scale = on_simulated_device() ? 1 : 8;
  for (const Dtype dtype : {f16, f64, c64}) {
    for (const auto& [shape, dim] : {std::pair{Shape{9001 * scale}, 0},
                                     {{17, 1500 * scale + 1}, 1},
                                     {{150 * scale, 67}, 1},
                                     {{9, 531 * scale}, 0},
                                     {{1000 * scale, 3}, 1}}) {
      const Tensor x = random_.reals({dtype, shape}, -10, 10);
      const Bytes input = x.bytes();
      auto scan = logcumsumexp(x, dim);
      const Bytes expected = bits_on(context_, scan.into(x));
      for (std::int64_t successes = 0;; ++successes) {
        HostAllocator allocator(GetParam().device);
        allocator.fail_after(successes);
        x.assign_bytes(input);
        const Outcome outcome = scan.on(Context(GetParam(), allocator.options(3))).run();
        scan.on({});
        EXPECT_TRUE(x.bytes() == (outcome.status == SYLVITE_OK ? expected : input))
            << scan.describe();
        if (!allocator.has_failed()) break;
      }
    }
  }
}

}  // namespace
}  // namespace sylvite_test
