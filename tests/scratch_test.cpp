// How much scratch operators take, and what happens without it, as a host's allocator sees it.
#include <algorithm>
#include <map>
#include <mutex>

#include "support/fixture.h"
#include "support/sample_calls.h"

namespace sylvite_test {
namespace {

// Hands out fenced, poisoned blocks, so that misuse of scratch shows too. Declare it before the
// context that it serves.
class HostAllocator {
 public:
  ~HostAllocator() { EXPECT_EQ(live_bytes_, 0U) << "scratch was leaked"; }

  sylvite_context_options options(std::int32_t threads) {
    return {
        .threads = threads,
        .allocate =
            [](void* self, std::size_t bytes, std::size_t alignment) {
              return static_cast<HostAllocator*>(self)->allocate(bytes, alignment);
            },
        .deallocate = [](void* self,
                         void* memory) { static_cast<HostAllocator*>(self)->deallocate(memory); },
        .allocator_state = this};
  }

  void fail_once_after(std::int64_t successes) { until_failure_ = successes; }
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] std::size_t peak_bytes() const { return peak_bytes_; }

 private:
  struct Block {
    std::unique_ptr<Storage> storage;
    std::size_t bytes;
  };

  void* allocate(std::size_t bytes, std::size_t alignment) {
    const std::scoped_lock lock(mutex_);
    if (until_failure_-- == 0) {
      has_failed_ = true;
      return nullptr;
    }
    const std::size_t aligned_bytes = (bytes + alignment - 1) / alignment * alignment;
    auto storage = std::make_unique<Storage>(aligned_bytes, Fence::after);
    void* memory = storage->data();
    blocks_[memory] = {std::move(storage), bytes};
    live_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, live_bytes_);
    return memory;
  }

  void deallocate(void* memory) {
    const std::scoped_lock lock(mutex_);
    const auto block = blocks_.extract(memory);
    ASSERT_FALSE(block.empty()) << "freed memory that was not allocated";
    live_bytes_ -= block.mapped().bytes;
  }

  std::mutex mutex_;
  std::map<void*, Block> blocks_;
  std::size_t live_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::int64_t until_failure_ = -1;
  bool has_failed_ = false;
};

struct Operands {
  Dtype dtype;
  Layout layout;
};

// Ready for a kernel, in need of widening, and in need of packing.
constexpr auto kOperands = std::to_array<Operands>(
    {{f32, Layout::row_major}, {f16, Layout::row_major}, {f64, Layout::every_other}});

class Scratch : public BackendTest {
 protected:
  std::size_t peak_of(OperatorTester&& call) {
    HostAllocator allocator;
    EXPECT_TRUE(succeeded(call.on(Context(GetParam(), allocator.options(1))).run()));
    call.on({});
    return allocator.peak_bytes();
  }

  std::size_t peak_of_product(const Operands& operands, const Shape& a, const Shape& b) {
    const auto [dtype, layout] = operands;
    return peak_of(matmul(Tensor(dtype, a, layout).fill(1), Tensor(dtype, b, layout).fill(1)));
  }
};
SYLVITE_ON_EVERY_BACKEND(Scratch);

TEST_P(Scratch, BroadcastOperandIsNeverExpanded) {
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
// than a block of fixed size should hold.
TEST_P(Scratch, DoesNotGrowWithTheBroadcastFactor) {
  for (const Operands& operands : kOperands) {
    const auto peaks_at = [&](std::int64_t factor) {
      return std::array{peak_of_product(operands, {factor, 16, 64}, {64, 64}),
                        peak_of_product(operands, {64, 64}, {factor, 64, 16}),
                        peak_of_product(operands, {factor, 2, 8, 64}, {2, 64, 64})};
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

TEST_P(Scratch, EachFailedAllocationIsReportedAndLeavesTheContextUsable) {
  int failures = 0;
  for (const auto& call : sample_calls(f16, random_)) {
    ASSERT_TRUE(succeeded(call->on(context_).run()));
    const Bytes expected = call->output_bits();
    for (std::int64_t successes = 0;; ++successes) {
      HostAllocator allocator;
      call->on(Context(GetParam(), allocator.options(2)));
      allocator.fail_once_after(successes);
      Outcome outcome = call->run();
      if (allocator.has_failed()) {
        ++failures;
        EXPECT_TRUE(failed(outcome, SYLVITE_OUT_OF_MEMORY, {})) << call->describe();
        outcome = call->run();
      }
      EXPECT_TRUE(succeeded(outcome) && call->output_bits() == expected) << call->describe();
      call->on({});
      if (!allocator.has_failed()) break;
    }
  }
  EXPECT_GT(failures, 0);
}

}  // namespace
}  // namespace sylvite_test
