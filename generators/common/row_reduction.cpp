#include "generators/common/row_reduction.h"

#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

Reducer Reducer::sum(Type type) {
  return {{constant(type, 0)},
          [](const Fields& so_far, const Fields& next) { return Fields{so_far[0] + next[0]}; }};
}

RowReduction reduce_rows(const Var& row, const Expr& width, const Expr& wanted,
                         const Reducer& reducer,
                         const std::function<Fields(const Expr& column)>& term) {
  constexpr int kLanes = RowReduction::kLanes;
  RowReduction s;
  FuncRef partial = s.partial(s.lane, row);
  partial = Tuple(reducer.identity);

  RDom whole(0, width / kLanes);
  whole.where(wanted);
  partial = Tuple(reducer.combine(fields_at(partial), term(whole * kLanes + s.lane)));

  RDom rest(0, min(width % kLanes, 1));
  const Expr column = (width / kLanes + rest) * kLanes + s.lane;
  rest.where(wanted);
  const Fields more = reducer.combine(fields_at(partial), term(min(column, width - 1)));
  partial = select(column < width, Tuple(more), Tuple(fields_at(partial)));

  std::vector<Fields> level(kLanes);
  for (int lane = 0; lane < kLanes; ++lane) level[lane] = fields_at(s.partial(lane, row));
  for (int half = kLanes / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) level[i] = reducer.combine(level[i], level[i + half]);
  }
  s.total(row) = Tuple(level.front());
  return s;
}

}  // namespace sylvite::generators
