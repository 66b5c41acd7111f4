#include "cuda/fixture.h"

#include "support/bags.h"
#include "support/embedding_bag_backward_tester.h"
#include "support/embedding_bag_tables_tester.h"
#include "support/embedding_renorm_tester.h"
#include "support/quantised_table_tester.h"

namespace sylvite_test {
namespace {

void add_bags(SampleCalls& calls, const Context& context, Random& random) {
  const Bags bags({3, 0, 40, 1, 17});
  const Tensor weight = random.reals({f32, {30, 64}});
  const Tensor indices = random.integers({i64, {bags.entries}}, 0, 29);
  const EmbeddingBagTester sum(context, weight, indices, bags.offsets());
  add(calls, sum);
  add(calls, EmbeddingBagTester(sum).mode(SYLVITE_BAG_MAX).padding_idx(3).with_optional_outputs());

  const Tensor rows = random.integers({i32, {6, 4}, Layout::column_major}, 0, 29);
  add(calls, EmbeddingBagTester(context, weight.slice(1, 1, 8), rows, std::nullopt)
                 .mode(SYLVITE_BAG_MEAN)
                 .per_sample_weights(random.reals({f32, rows.shape()})));
}

void add_table_operators(SampleCalls& calls, const Context& context, Random& random) {
  const Bags bags({3, 0, 300, 1});
  const auto table = [&] { return random.reals({f32, {30, 8}}); };
  const EmbeddingBagArguments forward = {table(), random.integers({i64, {bags.entries}}, 0, 29),
                                         bags.offsets()};
  add(calls,
      BagBackwardTester(context, random.reals({f32, {4, 8}}), forward).with_every_gradient());
  add(calls, RenormTester(context, table(), forward.indices, 1));

  const Tensor packed = pack_reference(table(), k8Bit);
  add(calls, PackTableTester(context, table(), k4Bit));
  add(calls, UnpackTableTester(context, packed, k8Bit));

  const auto lookup = [&](const Tensor& weight) {
    return EmbeddingBagTester(context, weight, forward.indices, forward.offsets);
  };
  add(calls, BagTablesTester(
                 context, {lookup(table()), lookup(packed).table_format(k8Bit), lookup(table())}));
}

void add_scans(SampleCalls& calls, const Context& context, Random& random) {
  const auto scan = [&](const Shape& shape, std::int64_t dim) {
    return LogcumsumexpTester(context, random.reals({f32, shape}, -10, 10), dim);
  };
  add(calls, scan({9, 100}, 1));
  add(calls, scan({700, 9}, 0));
  add(calls, scan({20001}, 0).reverse().exclusive());
  add(calls, LogcumsumexpTester(context, random.reals({c64, {3, 1500}}), 1));
  add(calls, LogcumsumexpTester(context, random.reals({f32, {3, 1500}}), 1,
                                random.reals({f32, {3, 1500}})));
}

void add_products(SampleCalls& calls, const Context& context, Random& random) {
  const auto product = [&](const Shape& a, const Shape& b, Layout layout = Layout::row_major) {
    const Tensor left = random.reals({f32, a, layout});
    return MatmulTester(context, left, random.reals({f32, b}));
  };
  add(calls, product({3, 5, 7}, {3, 7, 9}));
  add(calls, product({5, 0}, {0, 9}));
  add(calls, product({40, 40}, {40, 40}, Layout::every_other));
  add(calls, product({2, 40, 40}, {40, 40}));
  add(calls, product({40, 40}, {3, 40, 40}));
  add(calls, product({5, 1, 40, 40}, {6, 40, 40}));
}

}  // namespace

SampleCalls queued_calls(const Context& context, Random& random) {
  SampleCalls calls;
  add_bags(calls, context, random);
  add_table_operators(calls, context, random);
  add_scans(calls, context, random);
  add_products(calls, context, random);
  return calls;
}

void CudaTest::expect_of_every_call(const Procedure& procedure) {
  for (const auto& call : queued_calls(context_, random_)) {
    EXPECT_TRUE(call->through(procedure).matches_reference());
  }
}

void CudaTest::warm_up(const Invoke& invoke, const DeviceCopies& tensors) const {
  tensors.upload_zeros();
  require(succeeded(invoke_and_wait(invoke, context_)));
}

}  // namespace sylvite_test
