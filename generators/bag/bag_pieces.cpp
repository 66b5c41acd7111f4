#include "generators/bag/bag_pieces.h"

namespace sylvite::generators {

using namespace Halide;

BagPieces::BagPieces(const ImageParam& bounds, const Expr& stretch, const Expr& items_are_pieces,
                     const Confine& confine)
    : stretch_(stretch) {
  const Var item("item");
  const Expr bags = bounds.dim(0).max();
  const auto bound = [&](const Expr& bag) { return bounds(unsafe_promise_clamped(bag, 0, bags)); };

  const Expr first = item / 2 * stretch;
  const Expr begins_inside = item % 2 == 1;
  const Expr probe = first + select(begins_inside, stretch - 1, 0);
  const Func ended = count_while({item}, bags - 1, select(items_are_pieces, bags, 0),
                                 [&](const Expr& bag) { return bound(bag + 1) <= probe; });
  const Expr bag = select(items_are_pieces, ended(item), item);

  const Expr begin = confine(bound(bag), bag);
  const Expr end = confine(bound(bag + 1), bag);
  const Expr is_long = end - begin > stretch;
  const Expr is_piece = is_long && (!begins_inside || begin > first);
  const Expr pieces =
      only_if(is_long && !items_are_pieces, stretch_of(end - 1) - stretch_of(begin) + 1, 0);
  spans(item) =
      Tuple(bag, select(items_are_pieces, max(begin, first), begin),
            select(items_are_pieces, select(is_piece, min(end - first, stretch) + first, 0),
                   is_long, 0, end),
            pieces, end - begin);
}

Expr BagPieces::piece(const Expr& i, const Expr& item) const {
  const Expr first = stretch_of(begin(item));
  return 2 * (first + i) + select(i == 0 && begin(item) != first * stretch_, 1, 0);
}

// No entry's number is negative, but the cheap division must be able to see that.
Expr BagPieces::stretch_of(const Expr& entry) const { return max(entry, 0) / stretch_; }

}  // namespace sylvite::generators
