#include "generators/scan/grouped_sum.h"

namespace sylvite::generators {

using namespace Halide;

GroupedSum::GroupedSum(const Term& term, const Expr& steps, int size, const Start& start)
    : size(size), groups((steps + size - 1) / size), each_group(0, groups, "each_group") {
  levels.emplace_back("terms")(member, group, lane) = term(group * size + member, lane);
  const Expr place = hidden_from_halide(member);
  for (int half = 1; half < size; half *= 2) {
    const Func lower = levels.back();
    const Expr own = lower(member, group, lane);
    const Expr middle = unsafe_promise_clamped((place & -2 * half) + half - 1, 0, size - 1);
    levels.emplace_back("level")(member, group, lane) =
        select(place <= middle, own, exact_add(own, lower(middle, group, lane)));
  }

  const auto addend = [&](const Expr& of_member, const Expr& of_group) {
    return exact_sub(within()(of_member, of_group, lane), before(lane, of_group)[1]);
  };
  const Rounded first = start(lane);
  before(lane, group) = {undef(first.sum.type()), undef(first.sum.type())};
  before(lane, 0) = {first.sum, first.excess};
  const Expr last_member = clamp(steps - 1 - each_group * size, 0, size - 1);
  const Rounded next = add_to_either(before(lane, each_group)[0], addend(last_member, each_group));
  before(lane, each_group + 1) = {next.sum, next.excess};

  running(step, lane) = exact_add(before(lane, step / size)[0], addend(step % size, step / size));
}

GroupedSum::Term from_padded(const Func& terms, const Expr& steps) {
  return [=](const Expr& step, const Expr& lane) {
    return terms(unsafe_promise_clamped(step, 0, steps - 1), lane);
  };
}

Rounded GroupedSum::total(const Expr& of_lane) const {
  return {before(of_lane, groups)[0], before(of_lane, groups)[1]};
}

}  // namespace sylvite::generators
