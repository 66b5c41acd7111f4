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
  // The last block of threads may have more rows than are left.
  if (place.size() > 1) place[1] = min(place[1], buffer.dim(1).max());
  for (int d = 0; d < buffer.dimensions(); ++d) {
    place[d] = unsafe_promise_clamped(place[d], 0, buffer.dim(d).max());
  }
  return masked_load(column < length, read_directly(buffer, place));
}

LaneReduction::LaneReduction(Kind kind, const RowSpan& span, const Fields& identity,
                             const Term& term)
    : row(span.row), lanes(span.lanes) {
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
  const auto terms_of = [&](const Expr& turn) {
    const Expr column = turn * lanes + lane;
    Fields terms = term(column);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      terms[i] = select(column < span.length, likely(terms[i]), identity[i]);
    }
    return terms;
  };
  const auto reduce = [&](FuncRef to, const Fields& terms) {
    to = Tuple(identity);
    to = combined(fields_at(to), terms);
  };

  const Expr turns = (span.width + lanes - 1) / lanes;
  if (kind == Kind::sum && identity[0].type().is_float()) {
    // Added one by one, many like terms would all round the same way.
    constexpr int kTurnsInRun = 32;
    const Var which("which");
    std::vector<Expr> place = span.at(lane);
    place.push_back(which);
    turn_in_run = RDom(0, kTurnsInRun, "turn_in_run");
    turn_in_run.where(turn_in_run < turns - which * kTurnsInRun);
    reduce(run(place), terms_of(which * kTurnsInRun + turn_in_run));
    is_one_run = span.width <= kTurnsInRun * lanes;
    const Expr runs = select(is_one_run, 1, (turns + kTurnsInRun - 1) / kTurnsInRun);
    each_turn = RDom(0, runs, "each_run");
    place.back() = each_turn;
    reduce(partial(span.at(lane)), fields_at(run(place)));
  } else {
    each_turn = RDom(0, turns, "each_turn");
    reduce(partial(span.at(lane)), terms_of(each_turn));
  }

  Func wider = partial;
  for (int half = lanes / 2; half > 1; half /= 2) {
    folds.emplace_back("fold")(span.at(lane)) =
        combined(fields_at(wider(span.at(lane))), fields_at(wider(span.at(lane + half))));
    wider = folds.back();
  }
  total(row) = combined(fields_at(wider(span.at(0))), fields_at(wider(span.at(1))));
}

}  // namespace sylvite::generators
