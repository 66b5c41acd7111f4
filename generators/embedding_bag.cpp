#include "generators/embedding_bag.h"

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "generators/elements.h"
#include "generators/kernel_generator.h"
#include "generators/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// One entry of the current group.
struct Member {
  Expr counts;
  Expr row;
  Expr value;
  Expr weight;
};

std::vector<Member> gather(EmbeddingBag& s, const Bags& bags) {
  const Expr begin = bags.bounds(s.bag);
  const Expr end = bags.bounds(s.bag + 1);
  const auto groups_up_to = [&](const Expr& entry) {
    return (entry + (bags.group - 1)) / bags.group;
  };

  // Halide trims this loop to the bag's own entries, but only while the condition stays this
  // plain: int32 on both sides, and the loop's variable alone on one of them.
  s.each_group = RDom(0, groups_up_to(bags.entries), "each_group");
  s.each_group.where(s.each_group >= begin / bags.group && s.each_group < groups_up_to(end));

  const auto counts = [&](const Expr& member, const Expr& group) {
    if (bags.group == 1) return Internal::const_true();
    const Expr entry = group * bags.group + member;
    return entry >= begin && entry < end && s.named(member, group) >= 0;
  };
  s.named(s.member, s.group) = bags.indices(s.group * bags.group + s.member);
  const Expr element =
      bags.table(s.column, unsafe_promise_clamped(s.named(s.member, s.group), 0, bags.rows - 1));
  // Any value will do for an entry that does not count, except a constant: LLVM would then widen
  // inside each load's branch, and so wait for the load there.
  const Expr anything = reinterpret(element.type(), cast(UInt(element.type().bits()), s.group));
  s.gathered(s.column, s.member, s.group, s.bag) =
      bags.group == 1 ? element : only_if(counts(s.member, s.group), element, anything);

  std::vector<Member> members(bags.group);
  for (int i = 0; i < bags.group; ++i) {
    members[i] = {.counts = counts(i, s.each_group),
                  .row = s.named(i, s.each_group),
                  .value = widen(s.gathered(s.column, i, s.each_group, s.bag)),
                  .weight = bags.weights(s.each_group * bags.group + i)};
  }
  return members;
}

}  // namespace

EmbeddingBag embedding_bag(const Bags& bags, Pooling pooling, Type output_type) {
  EmbeddingBag s;
  const std::vector<Member> members = gather(s, bags);
  const Type type = members.front().value.type();
  const Expr zero = constant(type, 0);
  const Expr lowest = constant(type, -HUGE_VAL);
  FuncRef pool = s.pool(s.column, s.bag);

  switch (pooling) {
    case Pooling::sum:
    case Pooling::weighted: {
      pool = zero;
      Expr sum = pool;
      for (const Member& m : members) {
        sum += select(m.counts, pooling == Pooling::sum ? m.value : m.value * m.weight, zero);
      }
      pool = sum;
      // An update that runs once or never, so that sums do not pay for a division.
      const Expr divisor = only_if(bags.mean, bags.sizes(s.bag), 1);
      RDom if_mean(0, 1, "if_mean");
      if_mean.where(if_mean < divisor - 1);
      pool = pool / cast(type, divisor + if_mean);
      break;
    }
    case Pooling::max: {
      pool = select(bags.sizes(s.bag) > 0, lowest, zero);
      Expr best = pool;
      for (const Member& m : members) best = running_max(best, select(m.counts, m.value, lowest));
      pool = best;
      break;
    }
    case Pooling::argmax: {
      pool = Tuple(lowest, -1);
      Expr best = pool[0];
      Expr best_row = pool[1];
      for (const Member& m : members) {
        const Expr wins = m.counts && (best_row < 0 || exact_less(best, m.value) ||
                                       (is_nan(m.value) && !is_nan(best)));
        best = select(wins, m.value, best);
        best_row = select(wins, m.row + bags.first_row, best_row);
      }
      pool = Tuple(best, best_row);
      s.pooled(s.column, s.bag) = cast(output_type, pool[1]);
      return s;
    }
  }
  s.pooled(s.column, s.bag) = round_to(output_type, pool);
  return s;
}

namespace {

const std::map<std::string, Pooling> kPoolings = {{"sum", Pooling::sum},
                                                  {"weighted", Pooling::weighted},
                                                  {"max", Pooling::max},
                                                  {"argmax", Pooling::argmax}};

// The runtime has dropped the padding, and rounds 16-bit results itself.
class EmbeddingBagGenerator : public KernelGenerator<EmbeddingBagGenerator> {
 public:
  GeneratorParam<Pooling> variant{"variant", Pooling::sum, kPoolings};
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 16};

  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<int32_t, 1>> indices{"indices"};
  Input<Buffer<void, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> sizes{"sizes"};
  Input<bool> mean{"mean"};
  Input<int> first_row{"first_row"};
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
                                         .sizes = sizes,
                                         .mean = mean,
                                         .first_row = first_row},
                                        variant, output.type());
    output = stages.pooled;
    start_at_zero(table, indices, weights, bounds, sizes, output);
    allow_any_strides(table);

    table.set_estimates({{0, 64}, {0, 1'000'000}});
    indices.set_estimates({{0, 2000}});
    weights.set_estimates({{0, 2000}});
    bounds.set_estimates({{0, 21}});
    sizes.set_estimates({{0, 20}});
    mean.set_estimate(false);
    first_row.set_estimate(0);
    output.set_estimates({{0, 64}, {0, 20}});
    if (using_autoscheduler()) return;
    schedule_cpu(stages, ImageParam(table), ImageParam(indices),
                 {.tile = tile(), .prefetch_distance = prefetch_distance}, get_pipeline());
  }
};

// Takes the entries that embedding_bag_entries.h prepares.
class EmbeddingBagCudaGenerator : public KernelGenerator<EmbeddingBagCudaGenerator> {
 public:
  GeneratorParam<Pooling> variant{"variant", Pooling::sum, kPoolings};

  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<int32_t, 1>> indices{"indices"};
  Input<Buffer<void, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int64_t, 1>> counted_sizes{"counted_sizes"};  // Needed only where there is padding.
  Input<bool> sizes_are_counted{"sizes_are_counted"};
  Input<bool> mean{"mean"};
  Input<int> first_row{"first_row"};
  Input<bool> aligned{"aligned"};
  Output<Buffer<void, 2>> output{"output"};

  void configure() {
    table.set_type(type);
    weights.set_type(accumulator());
    output.set_type(second_type);
  }

  void generate() {
    const Var i;
    const Expr size =
        only_if(sizes_are_counted, cast<int32_t>(counted_sizes(i)), bounds(i + 1) - bounds(i));
    EmbeddingBag stages =
        embedding_bag({.table = table,
                       .rows = table.dim(1).extent(),
                       .indices = indices,
                       .weights = lambda(i, weights(min(i, weights.dim(0).max()))),
                       .entries = indices.dim(0).extent(),
                       .bounds = bounds,
                       .sizes = lambda(i, size),
                       .mean = mean,
                       .first_row = first_row,
                       .group = tile_rows},
                      variant, output.type());
    output = stages.pooled;
    start_at_zero(table, indices, weights, bounds, counted_sizes, output);
    allow_any_strides(table, counted_sizes, output);
    schedule_cuda(stages, ImageParam(table), aligned, get_pipeline());
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::EmbeddingBagGenerator, embedding_bag)
HALIDE_REGISTER_GENERATOR(sylvite::generators::EmbeddingBagCudaGenerator, embedding_bag_cuda)
