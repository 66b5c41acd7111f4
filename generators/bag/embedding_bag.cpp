#include "generators/bag/embedding_bag.h"

#include <cmath>
#include <vector>

#include "generators/common/elements.h"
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
  Expr row = s.named(s.member, s.group);
  if (bags.reads_row_0) row = select(counts(s.member, s.group), row, 0);
  Fields loaded = bags.load(s.column, row, s.bag);
  for (Expr& field : loaded) {
    // Any value will do for an entry that does not count, except a constant: LLVM would then widen
    // inside each load's branch, and so wait for the load there.
    const Expr anything = reinterpret(field.type(), cast(UInt(field.type().bits()), s.group));
    if (bags.group > 1 && !bags.all_rows_exist && !bags.reads_row_0)
      field = only_if(counts(s.member, s.group), field, anything);
  }
  s.gathered(s.column, s.member, s.group, s.bag) = Tuple(loaded);

  std::vector<Member> members(bags.group);
  for (int i = 0; i < bags.group; ++i) {
    loaded = fields_at(s.gathered(s.column, i, s.each_group, s.bag));
    Member& m = members[i] = {counts(i, s.each_group), s.named(i, s.each_group),
                              bags.decode(loaded, s.column)};
    const Expr weight = bags.weight(s.each_group * bags.group + i, s.bag);
    if (pooling == Pooling::weighted)
      m.value = bags.group > 1 ? exact_mul(m.value, weight) : m.value * weight;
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

Fields take_in(const Fields& pool, const Member& m, Pooling pooling, bool is_in_group) {
  const Type type = m.value.type();
  if (pooling == Pooling::max) {
    return {running_max(pool[0], select(m.counts, m.value, constant(type, -HUGE_VAL)))};
  }
  if (pooling != Pooling::argmax) {
    // Fast-math would reorder a group, and the bits would then depend on where the bag starts.
    const Expr term = select(m.counts, m.value, constant(type, 0));
    return {is_in_group ? exact_add(pool[0], term) : pool[0] + term};
  }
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
    for (const Member& member : members) next = take_in(next, member, pooling, bags.group > 1);
    pool = Tuple(next);
  }

  if (pooling == Pooling::argmax) {
    s.pooled(s.column, s.bag) =
        cast(output_type, select(pool[1] < 0, -1, pool[1] + bags.first_row(s.bag)));
    return s;
  }
  if (pooling == Pooling::sum || pooling == Pooling::rounded || pooling == Pooling::weighted) {
    // An update that runs once or never, so that sums do not pay for a division.
    const Expr divisor = only_if(bags.mean(s.bag), bags.size(s.bag), 1);
    RDom if_mean(0, 1, "if_mean");
    if_mean.where(if_mean < divisor - 1);
    pool = pool / cast(type, divisor + if_mean);
  }
  s.pooled(s.column, s.bag) = round_to(output_type, pool);
  return s;
}

}  // namespace sylvite::generators
