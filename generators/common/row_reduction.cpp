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

  // The last columns come from a vector that ends where the row does, if the row is that wide.
  const auto take_in = [&](const Expr& applies, const Expr& column, const Expr& counts) {
    RDom once(0, select(applies, 1, 0));
    once.where(wanted);
    const Fields more = reducer.combine(fields_at(partial), term(column + once));
    partial = select(counts, Tuple(more), Tuple(fields_at(partial)));
  };
  const Expr rest = width % kLanes;
  take_in(width > kLanes && rest > 0, max(width - kLanes, 0) + s.lane, s.lane >= kLanes - rest);
  take_in(width < kLanes && rest > 0, min(s.lane, width - 1), s.lane < rest);

  std::vector<Fields> level(kLanes);
  for (int lane = 0; lane < kLanes; ++lane) level[lane] = fields_at(s.partial(lane, row));
  for (int half = kLanes / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) level[i] = reducer.combine(level[i], level[i + half]);
  }
  s.total(row) = Tuple(level.front());
  return s;
}

}  // namespace sylvite::generators
