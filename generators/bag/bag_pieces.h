// On CUDA a bag's entries are taken by one thread after another, so a long bag is cut into pieces.
// One launch reduces the pieces, and a second the short bags and the long ones' pieces.
//
// The entries are divided into stretches, and a bag is long if it is longer than one. Piece 2s is
// the part of stretch s in a long bag that covers its start, and 2s + 1 in one that begins inside.
#pragma once

#include <Halide.h>

#include <functional>

#include "generators/common/search.h"

namespace sylvite::generators {

// Each function takes an item, which in the first launch is a piece, and in the second a bag.
class BagPieces {
 public:
  // Keeps a bound of a bag within the entries that the bag may have.
  using Confine = std::function<Halide::Expr(const Halide::Expr& bound, const Halide::Expr& bag)>;

  BagPieces(const Halide::ImageParam& bounds, const Halide::Expr& stretch,
            const Halide::Expr& items_are_pieces, const Confine& confine);

  [[nodiscard]] Halide::Expr bag(const Halide::Expr& item) const { return spans(item)[0]; }
  // The entries to reduce...
  [[nodiscard]] Halide::Expr begin(const Halide::Expr& item) const { return spans(item)[1]; }
  [[nodiscard]] Halide::Expr end(const Halide::Expr& item) const { return spans(item)[2]; }
  // ...and the pieces.
  [[nodiscard]] Halide::Expr pieces(const Halide::Expr& item) const { return spans(item)[3]; }
  [[nodiscard]] Halide::Expr piece(const Halide::Expr& i, const Halide::Expr& item) const;
  [[nodiscard]] Halide::Expr length(const Halide::Expr& item) const { return spans(item)[4]; }

  Halide::Func spans{"spans"};

 private:
  [[nodiscard]] Halide::Expr stretch_of(const Halide::Expr& entry) const;

  Halide::Expr stretch_;
};

}  // namespace sylvite::generators
