// Each use of operator new failing in turn. every_operator/scratch_test.cpp fails scratch.
#include <atomic>
#include <cstdlib>
#include <new>

#include "bag/embedding_bag_tester.h"
#include "harness/calls/sample_calls.h"
#include "harness/fixture.h"
#include "product/matmul_tester.h"
#include "scan/logcumsumexp_tester.h"

namespace {

std::atomic<std::int64_t> live_blocks;
std::atomic<std::int64_t> until_failure = INT64_MAX;
std::atomic<bool> failure_lasts;

}  // namespace

void* operator new(std::size_t bytes) {
  const std::int64_t left = until_failure--;
  if (left == 0 || (left < 0 && failure_lasts)) throw std::bad_alloc();
  ++live_blocks;
  return std::malloc(bytes);
}

void operator delete(void* memory) noexcept {
  if (memory != nullptr) --live_blocks;
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

// A sanitizer would otherwise pair its own with the ones above.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}

namespace sylvite_test {
namespace {

// From a context's creation to its end. Returns whether an allocation failed.
bool try_with_failure_after(std::int64_t successes, const Invoke& invoke, sylvite_status wanted) {
  const sylvite_context_options options = {.struct_size = sizeof options, .threads = 3};
  sylvite_context* context = nullptr;
  const std::int64_t blocks_before = live_blocks;

  until_failure = successes;
  sylvite_status status = sylvite_context_create(&options, &context);
  try {
    if (status == SYLVITE_OK) status = invoke(context);
  } catch (const std::bad_alloc&) {  // The tester's own. The library's would end the process.
    status = SYLVITE_OUT_OF_MEMORY;
  }
  const bool has_failed = until_failure.exchange(INT64_MAX) < 0;

  EXPECT_TRUE(status == wanted || (has_failed && status == SYLVITE_OUT_OF_MEMORY)) << status;
  if (context != nullptr) {
    EXPECT_EQ(invoke(context), wanted);
  }
  sylvite_context_destroy(context);
  EXPECT_EQ(live_blocks, blocks_before) << "after " << successes << " allocations";
  return has_failed;
}

void fail_each_in_turn(OperatorTester& call, sylvite_status wanted) {
  call.through([&](const Invoke& invoke, const DeviceCopies&) {
    for (const bool lasts : {false, true}) {
      failure_lasts = lasts;
      std::int64_t successes = 0;
      while (try_with_failure_after(successes, invoke, wanted)) ++successes;
      EXPECT_GT(successes, 0);
    }
    return SYLVITE_OK == wanted ? SYLVITE_OK : invoke(nullptr);
  });
  EXPECT_EQ(call.run().status, wanted) << call.describe();
}

TEST(Heap, EachFailedAllocationIsReportedLeaksNothingAndLeavesTheContextUsable) {
  Random random(0);
  for (const auto& call : every_large_call(f16, random)) fail_each_in_turn(*call, SYLVITE_OK);
}

TEST(Heap, RunsOutWhileAnotherErrorIsBeingReported) {
  const Tensor bad_indices = Tensor(i64, {3000, 20}).fill(5);
  EmbeddingBagTester on_every_thread({}, Tensor(f32, {5, 64}), bad_indices, std::nullopt);
  fail_each_in_turn(on_every_thread, SYLVITE_INDEX_OUT_OF_RANGE);
  MatmulTester mismatched({}, {f32, {2, 3}}, {f32, {4, 5}});
  fail_each_in_turn(mismatched, SYLVITE_INVALID_ARGUMENT);
}

TEST(Heap, NullContextIsMadeAgainAfterAFailure) {
  auto scan = LogcumsumexpTester({}, Tensor(f32, {300, 300}).fill(1), 1);
  scan.through([](const Invoke& invoke, const DeviceCopies&) {
    failure_lasts = true;
    for (std::int64_t successes = 0;; ++successes) {
      until_failure = successes;
      const sylvite_status status = invoke(nullptr);
      until_failure = INT64_MAX;
      if (status != SYLVITE_OUT_OF_MEMORY) return status;
    }
  });
  EXPECT_TRUE(scan.matches_reference());
}

}  // namespace
}  // namespace sylvite_test
