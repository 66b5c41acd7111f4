#include "generators/bag/embedding_bag.h"

#include <cmath>
#include <vector>

#include "generators/bag/table_format.h"
#include "generators/common/elements.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// One entry, or piece, of the current group.
struct Member {
  Expr counts;
  Expr row;
  Expr value;
};

Expr groups_up_to(const Expr& entry, const Bags& bags) {
  return (entry + (bags.group - 1)) / bags.group;
}

std::vector<Member> gather(EmbeddingBag& s, const Bags& bags, Pooling pooling) {
  const Expr begin = bags.begin(s.bag);
  const Expr end = bags.end(s.bag);

  // Halide trims this loop to the bag's own entries, but only while the condition stays this
  // plain: int32 on both sides, and the loop's variable alone on one of them.
  s.each_group = RDom(0, groups_up_to(bags.entries, bags), "each_group");
  s.each_group.where(s.each_group >= begin / bags.group && s.each_group < groups_up_to(end, bags));

  const auto counts = [&](const Expr& member, const Expr& group) {
    if (bags.group == 1) return constant(Bool(), 1);
    const Expr entry = group * bags.group + member;
    return entry >= begin && entry < end && s.named(member, group) >= 0;
  };
  s.named(s.member, s.group) = bags.indices(s.group * bags.group + s.member);
  Fields loaded = bags.load(s.column, s.named(s.member, s.group), s.bag);
  for (Expr& field : loaded) {
    // Any value will do for an entry that does not count, except a constant: LLVM would then widen
    // inside each load's branch, and so wait for the load there.
    const Expr anything = reinterpret(field.type(), cast(UInt(field.type().bits()), s.group));
    if (bags.group > 1) field = only_if(counts(s.member, s.group), field, anything);
  }
  s.gathered(s.column, s.member, s.group, s.bag) = Tuple(loaded);

  std::vector<Member> members(bags.group);
  for (int i = 0; i < bags.group; ++i) {
    loaded = fields_at(s.gathered(s.column, i, s.each_group, s.bag));
    Member& m = members[i] = {counts(i, s.each_group), s.named(i, s.each_group),
                              bags.decode(loaded, s.column)};
    const Expr weight = bags.weight(s.each_group * bags.group + i, s.bag);
    if (pooling == Pooling::weighted) m.value *= weight;
    if (pooling == Pooling::routed) m.counts = m.counts && loaded.back() == weight;
  }
  return members;
}

std::vector<Member> gather_pieces(EmbeddingBag& s, const Bags& bags, Pooling pooling) {
  const Expr pieces = bags.pieces(s.bag);
  const int size = pooling == Pooling::argmax ? 1 : bags.group;
  RDom group(0, bags.entries, "each_group_of_pieces");
  group.where(group < (pieces + size - 1) / size);

  std::vector<Member> members(size);
  for (int i = 0; i < size; ++i) {
    const Expr number = group * size + i;
    const Expr result = bags.piece(s.column, min(number, pieces - 1), s.bag);
    Member& m = members[i] = {.counts = number < pieces, .value = result};
    if (pooling != Pooling::argmax) continue;
    m.counts = m.counts && result >= 0;
    m.row = cast<int32_t>(result) - bags.first_row(s.bag);
    m.value = bags.decode(bags.load(s.column, m.row, s.bag), s.column);
    m.value = only_if(m.counts, m.value, 0);
  }
  return members;
}

Fields take_in(const Fields& pool, const Member& m, Pooling pooling) {
  const Type type = m.value.type();
  if (pooling == Pooling::max) {
    return {running_max(pool[0], select(m.counts, m.value, constant(type, -HUGE_VAL)))};
  }
  if (pooling != Pooling::argmax) return {pool[0] + select(m.counts, m.value, constant(type, 0))};
  const Expr wins = m.counts && (pool[1] < 0 || exact_less(pool[0], m.value) ||
                                 (is_nan(m.value) && !is_nan(pool[0])));
  return {select(wins, m.value, pool[0]), select(wins, m.row, pool[1])};
}

}  // namespace

EmbeddingBag embedding_bag(const Bags& bags, Pooling pooling, Type output_type) {
  EmbeddingBag s;
  std::vector<std::vector<Member>> loops = {gather(s, bags, pooling)};
  if (bags.pieces) loops.push_back(gather_pieces(s, bags, pooling));
  const Type type = loops[0][0].value.type();
  const Expr zero = constant(type, 0);
  const Expr lowest = constant(type, -HUGE_VAL);

  FuncRef pool = s.pool(s.column, s.bag);
  if (pooling == Pooling::argmax) {
    pool = Tuple(lowest, -1);
  } else {
    pool = pooling == Pooling::max ? select(bags.size(s.bag) > 0, lowest, zero) : zero;
  }
  for (const std::vector<Member>& members : loops) {
    Fields next = fields_at(pool);
    for (const Member& member : members) next = take_in(next, member, pooling);
    pool = Tuple(next);
  }

  if (pooling == Pooling::argmax) {
    s.pooled(s.column, s.bag) =
        cast(output_type, select(pool[1] < 0, -1, pool[1] + bags.first_row(s.bag)));
    return s;
  }
  if (pooling == Pooling::sum || pooling == Pooling::weighted) {
    // An update that runs once or never, so that sums do not pay for a division.
    const Expr divisor = only_if(bags.mean(s.bag), bags.size(s.bag), 1);
    RDom if_mean(0, 1, "if_mean");
    if_mean.where(if_mean < divisor - 1);
    pool = pool / cast(type, divisor + if_mean);
  }
  s.pooled(s.column, s.bag) = round_to(output_type, pool);
  return s;
}

namespace {

// For the CPU. The runtime has dropped the padding, and rounds 16-bit results itself.
class EmbeddingBagGenerator : public KernelGenerator<EmbeddingBagGenerator> {
 public:
  GeneratorParam<Pooling> variant{"variant", Pooling::sum, kPoolings};
  GeneratorParam<int> prefetch_distance{"prefetch_distance", 16};

  Input<Buffer<void, 2>> table{"table"};
  Input<Buffer<int64_t, 2>> winners{"winners"};  // Read only by `routed`.
  Input<Buffer<int32_t, 1>> indices{"indices"};
  Input<Buffer<void, 1>> weights{"weights"};
  Input<Buffer<int32_t, 1>> bounds{"bounds"};
  Input<Buffer<int32_t, 1>> sizes{"sizes"};
  Input<bool> mean{"mean"};
  Input<int> first_row{"first_row"};
  Output<Buffer<void, 2>> output{"output"};

  void configure() {
    table.set_type(type);
    weights.set_type(variant == Pooling::routed ? Int(32) : accumulator());
    output.set_type(variant == Pooling::argmax ? Int(64) : accumulator());
  }

  void generate() {
    const TableFormat format(form, type);
    const int unit = format.columns_per_element();
    const Expr width = (table.dim(0).extent() - format.trailer_bytes()) * unit;
    const auto load = [&](const Expr& column, const Expr& named, const Expr& /*bag*/) {
      const Expr row = unsafe_promise_clamped(named, 0, table.dim(1).max());
      Fields loaded = format.load([&](const Expr& i) { return table(i, row); }, column, width);
      if (variant == Pooling::routed) loaded.push_back(winners(column, row));
      return loaded;
    };
    EmbeddingBag stages =
        embedding_bag({.load = load,
                       .decode = std::bind_front(&TableFormat::decode, format),
                       .indices = indices,
                       .weight = [&](const Expr& entry, const Expr&) { return weights(entry); },
                       .entries = indices.dim(0).extent(),
                       .begin = [&](const Expr& bag) { return bounds(bag); },
                       .end = [&](const Expr& bag) { return bounds(bag + 1); },
                       .size = [&](const Expr& bag) { return sizes(bag); },
                       .mean = [&](const Expr&) -> Expr { return mean; },
                       .first_row = [&](const Expr&) -> Expr { return first_row; }},
                      variant, output.type());
    output = stages.pooled;
    start_at_zero(table, winners, indices, weights, bounds, sizes, output);
    if (!using_autoscheduler()) allow_any_strides(table);
    if (unit > 1) output.dim(0).set_extent(output.dim(0).extent() / unit * unit);

    if (using_autoscheduler()) return estimate_sizes();
    schedule_cpu(stages, Consumer::of(stages.pooled), ImageParam(table), ImageParam(indices),
                 {.tile = tile(), .prefetch_distance = prefetch_distance}, get_pipeline());
  }

 private:
  void estimate_sizes() {
    const auto [width, rows, bags, entries] = estimates<4>();
    table.set_estimates({{0, width}, {0, rows}});
    winners.set_estimates({{0, width}, {0, rows}});
    indices.set_estimates({{0, entries}});
    weights.set_estimates({{0, entries}});
    bounds.set_estimates({{0, bags + 1}});
    sizes.set_estimates({{0, bags}});
    mean.set_estimate(false);
    first_row.set_estimate(0);
    output.set_estimates({{0, width}, {0, bags}});
  }
};

}  // namespace
}  // namespace sylvite::generators

HALIDE_REGISTER_GENERATOR(sylvite::generators::EmbeddingBagGenerator, embedding_bag)
