// Enters embedding_bag_backward in the shared suites and the fuzzer.
#include "bag/embedding_bag_backward_tester.h"
#include "bag/lookups.h"

namespace sylvite_test {
namespace {

Calls examples(const Example& e) {
  const Tensor grad_out = e.values({e.batch, e.width});
  const Tensor weight = e.values({e.depth, e.width});
  EmbeddingBagArguments forward = lookup_with_offsets(e, weight);
  const auto backward = [&] { return BagBackwardTester({}, grad_out, forward); };
  Calls calls = calls_of(BagBackwardTester({}, grad_out, even_lookup(e, weight)));
  forward.mode = SYLVITE_BAG_MAX;
  add(calls, backward().after_forward());
  forward.mode = SYLVITE_BAG_MEAN;
  add(calls, backward(), backward().sparse(), backward().of_per_sample_weights());
  forward.mode = SYLVITE_BAG_SUM;
  forward.per_sample_weights = e.values(forward.indices.shape());
  add(calls, backward().with_every_gradient());
  return calls;
}

AnyCall any_call(RandomCall& any) {
  const Dtype dtype = any.random.pick(kFloatTypes);
  EmbeddingBagArguments forward = any_lookup(any, dtype, bag_count(any), 0);
  EmbeddingBagTester forward_call({}, forward);
  const Tensor grad_out = any.operand(any.same_or_wide(dtype), forward_call.inferred_shape());
  forward.scale_grad_by_freq =
      (forward.mode != SYLVITE_BAG_MAX || any.mischief.strikes()) && any.random.chance(0.3);
  const Layout layout = any.random.pick(kLayouts);

  BagBackwardTester tester({}, grad_out, forward);
  if (!any.mischief.has_struck() || forward_call.run().status == SYLVITE_OK) {
    tester.after_forward(layout);
  } else if (forward.mode == SYLVITE_BAG_MAX) {
    tester.max_indices(Tensor(i64, grad_out.shape()).fill(-1));
  }
  if (any.random.chance(0.4)) tester.sparse(layout);
  if (any.random.chance(0.4)) tester.with_every_gradient(layout, any.same_or_wide(dtype));
  return any.into_any_output(tester, any.same_or_wide(dtype));
}

Calls large(Dtype dtype, Random& random) {
  Calls calls;
  EmbeddingBagArguments forward = skewed_lookup(random.reals({dtype, {300, 72}}), random);
  const Tensor grad_out = random.reals({dtype, {forward.offsets->size(), 72}});
  forward.mode = SYLVITE_BAG_MAX;
  add(calls, BagBackwardTester({}, grad_out, forward).after_forward().sparse());
  forward.mode = SYLVITE_BAG_MEAN;
  forward.per_sample_weights = random.reals({dtype, forward.indices.shape()});
  add(calls, BagBackwardTester({}, grad_out, forward).with_every_gradient());
  return calls;
}

Calls queued(Random& random) {
  const EmbeddingBagArguments forward = small_lookup(random.reals({f32, {30, 8}}), random);
  return calls_of(
      BagBackwardTester({}, random.reals({f32, {4, 8}}), forward).with_every_gradient());
}

Calls with_bad_data() {
  return calls_of(
      BagBackwardTester({}, Tensor(f32, {2, 8}).fill(1), lookup_of({0, 1, 9, 8}, {0, 1})));
}

const Registered kBackward({.name = "embedding_bag_backward",
                            .examples = examples,
                            .random_calls = {{"AnyBagGradients", 200, any_call}},
                            .large_calls = large,
                            .queued_calls = queued,
                            .calls_with_bad_data = with_bad_data,
                            .kernels_without_avx512 = {"routed", "dots", "scatter"}});

}  // namespace
}  // namespace sylvite_test
