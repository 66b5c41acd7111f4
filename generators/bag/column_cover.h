// How the CPU's kernel covers a row with whole vectors, whatever its width. The engine works on
// *positions*, which come in whole tiles, and each stands for a column. A vector or a tile that
// would pass the row's end moves back, and repeats some columns. That is far cheaper than masks,
// and a row that fits the registers takes just one walk through its bag.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/tile.h"

namespace sylvite::generators {

// As many as a thread streams at a time.
inline constexpr int kStreamedColumns = 2048;

struct ColumnCover {
  enum class Kind : std::uint8_t {
    tiles,     // For contiguous rows, at least a vector wide.
    streamed,  // Likewise, for schedule_cpu_streaming.
    single,    // For any row, one column at a time.
  };

  Kind kind;
  Tile tile;
  Halide::Expr is_chosen;

  [[nodiscard]] Halide::Expr positions(const Halide::Expr& width) const;
  [[nodiscard]] Halide::Expr column(const Halide::Expr& position, const Halide::Expr& width) const;
};

// Of these, exactly one is chosen. `widest` is the largest tile that the registers hold. If
// `pays_to_stream` is undefined, none is streamed.
std::vector<ColumnCover> column_covers(const Tile& widest, const Halide::Expr& width,
                                       const Halide::Expr& is_contiguous,
                                       const Halide::Expr& pays_to_stream);

}  // namespace sylvite::generators
