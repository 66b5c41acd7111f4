// Memory grows with a call's work, and not with the number of calls.
#include <malloc.h>
#include <sylvite/sylvite.hpp>

#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/embedding_renorm_tester.h"
#include "support/environment.h"
#include "support/fixture.h"
#include "support/quantised_table_tester.h"
#include "support/sample_calls.h"

namespace sylvite_test {
namespace {

SampleCalls calls_with_batch(std::int64_t batch) {
  const auto ones = [](const Shape& shape) { return Tensor(f16, shape).fill(1); };
  const EmbeddingBagArguments lookup = {ones({100, 64}), Tensor(i64, {batch, 20}).fill(7)};
  const EmbeddingBagTester bags({}, lookup);
  const Tensor rows = ones({batch, 64});
  SampleCalls calls;
  add(calls, bags);
  add(calls, BagTablesTester({}, {bags, bags}));
  add(calls, BagBackwardTester({}, rows, lookup).with_every_gradient());
  add(calls, RenormTester({}, ones({100, 64}), lookup.indices, 1));
  add(calls, PackTableTester({}, rows, k4Bit));
  for (const std::int64_t dim : {0, 1}) {
    add(calls, LogcumsumexpTester({}, rows, dim));
    add(calls, LogcumsumexpTester({}, rows, dim, rows));
  }
  const MatmulTester product({}, rows, ones({64, 64}));
  add(calls, product);
  add(calls, MatmulTester(product).gradient_of(&MatmulArguments::b, rows));
  return calls;
}

TEST(Growth, TenTimesTheBatchTakesAtMostTenTimesTheScratch) {
  const SampleCalls usual = calls_with_batch(2048);
  const SampleCalls larger = calls_with_batch(20480);
  for (std::size_t i = 0; i < usual.size(); ++i) {
    EXPECT_LE(peak_scratch(*larger[i], kBest), 10 * peak_scratch(*usual[i], kBest))
        << larger[i]->describe();
  }
}

// Of any operator, on any of the contexts. Some have a bad index, and a few start threads.
void make_any_call(Random& random, const std::array<sylvite_context*, 2>& contexts) {
  constexpr std::int64_t kMost = 128;
  static const std::vector<float> input(kMost * kMost, 1);
  static std::vector<float> output(kMost * kMost);
  static const std::vector<std::int64_t> rows(kMost * kMost, 1);
  static std::vector<std::uint8_t> bytes(kMost * (kMost + 8));
  const std::int64_t most = random.chance(0.01) ? kMost : 12;
  const std::int64_t m = random.integer(0, most), n = random.integer(0, most),
                     k = random.integer(1, most);
  const sylvite::View weight(input.data(), {k, n}), indices(rows.data(), {m, k});
  const sylvite::View in(input.data(), {m, n}), out(output.data(), {m, n});
  const sylvite::View like_weight(output.data(), {k, n}), a(input.data(), {m, k});
  sylvite_context* const c = random.pick(contexts);
  switch (random.integer(0, 8)) {
    case 0:
      return sylvite::embedding_bag(weight, indices, {}, out, {}, c);
    case 1:
      return sylvite::embedding_bag_tables({{weight, indices}}, out, c);
    case 2:
      return sylvite::embedding_bag_backward(in, weight, indices, {}, {like_weight}, {}, c);
    case 3:
      return sylvite::embedding_renorm(like_weight, indices, 1, 2, {}, c);
    case 4:
      return sylvite::pack_table(in, sylvite::TableFormat::rowwise_8bit, {bytes.data(), {m, n + 8}},
                                 c);
    case 5:
      return sylvite::logcumsumexp(in, k % 2, out, {}, c);
    case 6:
      return sylvite::logcumsumexp_backward(in, in, k % 2, out, {}, c);
    case 7:
      return sylvite::matmul(a, weight, out, {}, c);
    default:
      return sylvite::matmul_backward(in, a, weight, {}, like_weight, {}, c);
  }
}

TEST(Growth, AMillionCallsOfMixedShapesLeaveMemoryFlat) {
  Random random(0);
  const sylvite::Context context({.threads = 2});
  std::int64_t failures = 0;
  const auto heap_and_resident_after = [&](int calls) {
    for (int i = 0; i < calls; ++i) {
      try {
        make_any_call(random, {nullptr, context});
      } catch (const sylvite::Error& error) {
        EXPECT_EQ(error.status(), SYLVITE_INDEX_OUT_OF_RANGE) << error.what();
        ++failures;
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
  EXPECT_GT(failures, 1000);
}

}  // namespace
}  // namespace sylvite_test
