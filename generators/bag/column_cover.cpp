#include "generators/bag/column_cover.h"

namespace sylvite::generators {

using namespace Halide;

Expr ColumnCover::positions(const Expr& width) const {
  return ((width - 1) / tile.columns() + 1) * tile.columns();
}

Expr ColumnCover::column(const Expr& position, const Expr& width) const {
  if (kind == Kind::single) return position;
  const int size = tile.columns();
  const Expr start = min(position / size * size, max(width - size, 0));
  // Only the last vector of a row's only tile can pass the row's end.
  const Expr vector = position % size / tile.lanes;
  const Expr last = min(size, width) - tile.lanes;
  const Expr offset = select(vector == tile.vectors - 1, last, vector * tile.lanes);
  return start + (tile.vectors > 1 ? offset : 0) + position % tile.lanes;
}

std::vector<ColumnCover> column_covers(const Tile& widest, const Expr& width,
                                       const Expr& is_contiguous, const Expr& pays_to_stream) {
  using Kind = ColumnCover::Kind;
  const int lanes = widest.lanes;
  std::vector<ColumnCover> covers = {{Kind::single, {1, 1, 1}, !is_contiguous || width == 1}};
  for (int narrow = 2; narrow < lanes; narrow *= 2) {
    covers.push_back(
        {Kind::tiles, {1, 2, narrow}, is_contiguous && width >= narrow && width < 2 * narrow});
  }

  Expr streams = cast<bool>(0);
  if (pays_to_stream.defined()) {
    streams = width > kStreamedColumns || (pays_to_stream && width >= 2 * lanes);
    covers.push_back({Kind::streamed, {1, 1, 2 * lanes}, is_contiguous && streams});
  }

  // The fewest tiles, and then the narrowest, that cover the row.
  const Expr vectors = (width - 1) / lanes + 1;
  const Expr tiles = (vectors - 1) / widest.vectors + 1;
  const Expr in_tile = select(!streams && width >= lanes, (vectors - 1) / tiles + 1, 0);
  for (int count = 1; count <= widest.vectors; ++count) {
    covers.push_back({Kind::tiles, {1, count, lanes}, is_contiguous && in_tile == count});
  }
  return covers;
}

}  // namespace sylvite::generators
