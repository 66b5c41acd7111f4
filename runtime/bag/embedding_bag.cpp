// embedding_bag's entry points.
#include "runtime/bag/embedding_bag.h"

#include "runtime/bag/embedding_bag_checks.h"
#include "runtime/core/error.h"
#include "runtime/core/overlap.h"
#include "runtime/core/sized_struct.h"
#include "runtime/dispatch/tuning.h"

using namespace sylvite::runtime;

sylvite_status sylvite_embedding_bag(sylvite_context* context, const sylvite_tensor* weight,
                                     const sylvite_tensor* indices, const sylvite_tensor* offsets,
                                     const sylvite_tensor* out,
                                     const sylvite_embedding_bag_options* options) {
  return run_operator("embedding_bag", context, [&](Call& call) {
    BagProblem p = read_bag_problem(call, {weight, indices, offsets}, read_options(options),
                                    Tensor("out", out));
    check_disjoint({p.out, p.offset2bag, p.bag_size, p.max_indices},
                   {p.weight, p.indices, p.offsets, p.per_sample_weights});
    const auto describe = [&](CallKey& key) {
      key.add_shape(p.weight.sizes);
      key.push_back(static_cast<std::int64_t>(p.mode));
    };
    const auto pool = call.on_cuda() ? embedding_bag_cuda : embedding_bag_cpu;
    with_tuned_kernel(TunedOperator::embedding_bag, call.worker().target, p.weight.type, describe,
                      [&](const TunedKernel* tuned) {
                        p.tuned = tuned;
                        call.report_kernel(pool(call.worker(), {&p, 1}));
                      });
  });
}

sylvite_status sylvite_embedding_bag_shape(const sylvite_tensor* weight,
                                           const sylvite_tensor* indices,
                                           const sylvite_tensor* offsets,
                                           sylvite_embedding_bag_shapes* shapes,
                                           const sylvite_embedding_bag_options* options) {
  return guarded("embedding_bag", [&] {
    const BagShapes inferred = infer_bags({weight, indices, offsets}, read_options(options));
    write_results(
        "shapes", shapes,
        sylvite_embedding_bag_shapes{.out = to_api(inferred.type, inferred.out),
                                     .offset2bag = to_api(i64, Shape("indices", indices).sizes),
                                     .bag_size = to_api(i64, {inferred.out[0]}),
                                     .max_indices = to_api(i64, inferred.out)});
  });
}
