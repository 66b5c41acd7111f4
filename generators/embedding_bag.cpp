#include "generators/embedding_bag.h"

#include <cmath>

#include "generators/elements.h"
#include "generators/kernel_generator.h"
#include "generators/maths.h"

namespace sylvite::generators {

using namespace Halide;

EmbeddingBag embedding_bag(const Bags& bags, Pooling pooling) {
  EmbeddingBag s;
  const Expr begin = bags.bounds(s.bag);
  const Expr end = bags.bounds(s.bag + 1);

  // Halide trims this loop to the bag's own entries, but only while the condition stays this
  // plain: int32 on both sides, and the entry alone on one of them.
  s.entry = RDom(0, bags.entries, "entry");
  s.entry.where(s.entry >= begin && s.entry < end);

  const Expr row = unsafe_promise_clamped(bags.indices(s.entry), 0, bags.rows - 1);
  const Expr value = widen(bags.table(s.column, row));
  const Expr zero = constant(value.type(), 0);
  const Expr lowest = constant(value.type(), -HUGE_VAL);
  FuncRef pool = s.pool(s.column, s.bag);
  FuncRef pooled = s.pooled(s.column, s.bag);

  switch (pooling) {
    case Pooling::sum:
    case Pooling::weighted: {
      pool = zero;
      pool += pooling == Pooling::weighted ? value * bags.weights(s.entry) : value;
      // An update that runs once or never, so that sums do not pay for a division.
      RDom if_mean(0, 1, "if_mean");
      if_mean.where(if_mean < bags.divisors(s.bag) - 1);
      pool = pool / cast(value.type(), bags.divisors(s.bag) + if_mean);
      pooled = pool;
      break;
    }
    case Pooling::max:
      pool = select(begin < end, lowest, zero);
      pool = running_max(pool, value);
      pooled = pool;
      break;
    case Pooling::argmax: {
      pool = Tuple(lowest, -1);
      const Expr best = pool[0];
      const Expr best_row = pool[1];
      const Expr wins = best_row < 0 || exact_less(best, value) || (is_nan(value) && !is_nan(best));
      pool = Tuple(select(wins, value, best), select(wins, row, best_row));
      pooled = cast<int64_t>(pool[1]);
      break;
    }
  }
  return s;
}

namespace {

class EmbeddingBagGenerator : public KernelGenerator<EmbeddingBagGenerator> {
 public:
  GeneratorParam<Pooling> variant{"variant",
                                  Pooling::sum,
                                  {{"sum", Pooling::sum},
                                   {"weighted", Pooling::weighted},
                                   {"max", Pooling::max},
                                   {"argmax", Pooling::argmax}}};
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 16};

  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<int32_t, 1>> indices{"indices"};
  Input<Buffer<void, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> divisors{"divisors"};
  Output<Buffer<void, 2>> output{"output"};

  void configure() {
    table.set_type(type);
    weights.set_type(accumulator());
    output.set_type(variant == Pooling::argmax ? Int(64) : accumulator());
  }

  void generate() {
    EmbeddingBag stages = embedding_bag({.table = table,
                                         .rows = table.dim(1).extent(),
                                         .indices = indices,
                                         .weights = weights,
                                         .entries = indices.dim(0).extent(),
                                         .bounds = bounds,
                                         .divisors = divisors},
                                        variant);
    output = stages.pooled;
    start_at_zero(table, indices, weights, bounds, divisors, output);
    allow_any_strides(table, divisors);

    table.set_estimates({{0, 64}, {0, 1'000'000}});
    indices.set_estimates({{0, 2000}});
    weights.set_estimates({{0, 2000}});
    bounds.set_estimates({{0, 21}});
    divisors.set_estimates({{0, 20}});
    output.set_estimates({{0, 64}, {0, 20}});
    if (using_autoscheduler()) return;
    schedule_cpu(stages, ImageParam(table), ImageParam(indices),
                 {.tile = tile(), .prefetch_distance = prefetch_distance}, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::EmbeddingBagGenerator, embedding_bag)
