// Memory grows with a call's work, and not with the number of calls.
#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <list>
#include <numeric>

#include "harness/calls/sample_calls.h"
#include "harness/environment.h"

namespace sylvite_test {
namespace {

TEST(Growth, TenTimesTheBatchTakesAtMostTenTimesTheScratch) {
  for (const Descriptor& op : every_operator()) {
    const auto with_batch = [&](std::int64_t batch) {
      Random random(0);
      return op.examples({.random = random,
                          .batch = batch,
                          .width = 64,
                          .depth = 64,
                          .bag_length = 20,
                          .dtype = f16});
    };
    const Calls usual = with_batch(2048);
    const Calls larger = with_batch(20480);
    for (std::size_t i = 0; i < usual.size(); ++i) {
      EXPECT_LE(peak_scratch(*larger[i], kBest), 10 * peak_scratch(*usual[i], kBest))
          << larger[i]->describe();
    }
  }
}

// The examples are made once, at sizes that can be told apart.
constexpr std::int64_t kBatch = 128, kWidth = 126, kDepth = 127, kBagLength = 125;

// Calls an example on the start of its tensors, with other sizes each time.
class Shrinking {
 public:
  explicit Shrinking(OperatorTester& example)
      : description(example.describe()), functions_(example.prepare(call_)) {
    for (Argument& argument : call_.arguments()) {
      argument.view.shape = sizes_.emplace_back(argument.tensor.shape()).data();
      argument.view.strides = nullptr;
      if (argument.role != Role::input || argument.tensor.dtype() != i64) continue;

      // Every table has a row 0, and only some lack a row 1.
      Values rows = argument.tensor.values();
      for (double& row : rows) row = std::min(row, 1.0);
      if (argument.traits.distinct) std::iota(rows.begin(), rows.end(), 0);
      argument.tensor.assign(rows);
    }
  }

  sylvite_status call(sylvite_context* context, Random& random) {
    const std::int64_t most = random.chance(0.01) ? kBagLength : 12;
    const std::int64_t batch = random.integer(0, most), width = random.integer(0, most);
    const std::int64_t depth = random.integer(1, most), length = random.integer(1, most);
    const auto shrunk = [&](std::int64_t size) {
      if (size == kBatch) return batch;
      if (size == kWidth) return width;
      if (size == kDepth) return depth;
      return size == kBagLength ? length : std::min<std::int64_t>(size, 16);
    };
    auto sizes = sizes_.begin();
    std::int64_t* result = nullptr;
    for (const Argument& argument : call_.arguments()) {
      std::ranges::transform(argument.tensor.shape(), sizes->begin(), shrunk);
      if (argument.is_result) result = sizes->data();
      ++sizes;
    }
    sylvite_shape shape;
    if (functions_.infer(&shape) == SYLVITE_OK) std::copy_n(shape.sizes, shape.ndim, result);
    const sylvite_status status = functions_.run(context);
    ++(status == SYLVITE_OK ? successes : failures);
    return status;
  }

  std::string description;
  std::int64_t successes = 0, failures = 0;

 private:
  Call call_;
  Functions functions_;
  std::list<Shape> sizes_;
};

// Some calls have a bad index or sizes that do not fit together, and a few start threads.
TEST(Growth, AMillionCallsOfMixedShapesLeaveMemoryFlat) {
  if (is_emulated()) GTEST_SKIP() << "it would measure the emulator's memory";
  Random random(0);
  const Context context(kBest, {.threads = 2});
  const std::array<sylvite_context*, 2> contexts = {nullptr, context.get()};
  std::list<Shrinking> examples;
  std::vector<Shrinking*> choices;
  for (const AnyCall& example : every_example({.random = random,
                                               .batch = kBatch,
                                               .width = kWidth,
                                               .depth = kDepth,
                                               .bag_length = kBagLength})) {
    choices.push_back(&examples.emplace_back(*example));
  }

  std::int64_t bad_indices = 0;
  const auto heap_and_resident_after = [&](int calls) {
    for (int i = 0; i < calls; ++i) {
      const sylvite_status status = random.pick(choices)->call(random.pick(contexts), random);
      if (status == SYLVITE_INDEX_OUT_OF_RANGE) {
        ++bad_indices;
      } else if (status != SYLVITE_OK) {
        EXPECT_EQ(status, SYLVITE_INVALID_ARGUMENT) << sylvite_last_error();
      }
    }
    const struct mallinfo2 heap = mallinfo2();
    return std::pair{heap.uordblks + heap.hblkhd, ProcessBytes().resident};
  };
  const auto [heap, resident] = heap_and_resident_after(200'000);
  const auto [later_heap, later_resident] = heap_and_resident_after(800'000);
  // One leaked block in fifty calls would be more. Scratch may still meet its largest shapes.
  EXPECT_LE(later_heap, heap + (500 << 10));
  EXPECT_LE(later_resident, resident + (2 << 20));
  EXPECT_GT(bad_indices, 1000);
  for (const Shrinking& each : examples)
    EXPECT_GT(each.successes, each.failures / 2) << each.description;
}

}  // namespace
}  // namespace sylvite_test
