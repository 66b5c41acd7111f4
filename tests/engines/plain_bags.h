// The bag engine on a dense f32 table with int32 indices, as a fused operator's generator would set
// it up.
#pragma once

#include <Halide.h>

#include "generators/bag/embedding_bag.h"
#include "generators/common/maths.h"

namespace sylvite::generators {

struct PlainBags {
  Halide::ImageParam table{Halide::Float(32), 2, "table"};
  Halide::ImageParam indices{Halide::Int(32), 1, "indices"};
  Halide::ImageParam weights{Halide::Float(32), 1, "weights"};
  Halide::ImageParam bounds{Halide::Int(32), 1, "bounds"};

  [[nodiscard]] EmbeddingBag stages(Pooling pooling, int group = 1) const {
    using Halide::Expr;
    const auto always = [](const Expr& value) { return [value](const Expr&) { return value; }; };
    const auto load = [&](const Expr& column, const Expr& row, const Expr& /*bag*/) {
      return Fields{table(min(column, table.width() - 1),
                          unsafe_promise_clamped(row, 0, table.height() - 1))};
    };
    return embedding_bag({.load = load,
                          .decode = [](const Fields& loaded, const Expr&) { return loaded[0]; },
                          .indices = indices,
                          .weight = [&](const Expr& entry, const Expr&) { return weights(entry); },
                          .entries = indices.width(),
                          .begin = [&](const Expr& bag) { return bounds(bag); },
                          .end = [&](const Expr& bag) { return bounds(bag + 1); },
                          .size = always(1),
                          .mean = always(constant(Halide::Bool(), 0)),
                          .first_row = always(0),
                          .group = group},
                         pooling, Halide::Float(32));
  }
};

}  // namespace sylvite::generators
