#include "generators/common/lane_reduction.h"

#include "generators/common/maths.h"

namespace sylvite::generators {

using namespace Halide;

std::vector<Expr> RowSpan::at(const Expr& column) const {
  std::vector<Expr> place = {column};
  place.insert(place.end(), row.begin(), row.end());
  return place;
}

Expr RowSpan::read(const ImageParam& buffer, const Expr& column) const {
  std::vector<Expr> place = at(column);
  place.resize(buffer.dimensions());
  for (int d = 0; d < buffer.dimensions(); ++d) {
    place[d] = unsafe_promise_clamped(place[d], 0, buffer.dim(d).max());
  }
  return masked_load(column < length, read_directly(buffer, place));
}

LaneReduction::LaneReduction(Kind kind, const RowSpan& span, const Fields& identity,
                             const Term& term)
    : row(span.row),
      each_turn(0, (span.width + span.lanes - 1) / span.lanes, "each_turn"),
      lanes(span.lanes) {
  const auto combined = [&](Fields so_far, const Fields& next) {
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (kind == Kind::sum) {
        so_far[i] += next[i];
      } else {
        so_far[i] =
            next[i].type().is_float() ? larger_or(next[i], so_far[i]) : max(so_far[i], next[i]);
      }
    }
    return Tuple(so_far);
  };
  const Expr column = each_turn * lanes + lane;
  Fields terms = term(column);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] = select(column < span.length, likely(terms[i]), identity[i]);
  }
  partial(span.at(lane)) = Tuple(identity);
  partial(span.at(lane)) = combined(fields_at(partial(span.at(lane))), terms);

  Func wider = partial;
  for (int half = lanes / 2; half > 1; half /= 2) {
    folds.emplace_back("fold")(span.at(lane)) =
        combined(fields_at(wider(span.at(lane))), fields_at(wider(span.at(lane + half))));
    wider = folds.back();
  }
  total(row) = combined(fields_at(wider(span.at(0))), fields_at(wider(span.at(1))));
}

}  // namespace sylvite::generators
