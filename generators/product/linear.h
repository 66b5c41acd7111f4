// linear's stages, and their schedules. The product engine makes the sums. The epilogue adds the
// bias, applies the activation and adds the residual, all before the kernel stores a result.
#pragma once

#include <Halide.h>

#include "generators/product/matmul.h"

namespace sylvite::generators {

// Some of a call's rows, in tiles of one shape. A last tile that is lower than the others has a
// shape of its own, so no arithmetic is wasted at any number of rows.
struct RowCover {
  Tile tile;
  Halide::Expr first_row, tiles;
  Halide::Expr columns;  // Of each strip.
};

// How a kernel steps through a word of the weight: see protocol/linear.h.
struct WordShape {
  int group, halves;
};

// `stages` has a tile in each `batch` and a strip in each `outer`. A `prefetching` tile's loops are
// those that prefetch_next_strip() finds.
void schedule_cpu_tiles(Matmul& stages, Consumer out, const Tile& tile, const WordShape& word,
                        bool prefetching);

struct LinearStages {
  Halide::Func sums;       // (column, row, strip), with an update for each cover.
  Halide::Func activated;  // (column, row)
  Halide::Func output;     // (column, row)
  Halide::Expr activation;
};

void schedule_cpu(LinearStages& stages, int lanes);

// After that, for Arm, which has no masks for the epilogue's loads.
void schedule_cpu_without_masks(Halide::Pipeline pipeline);

// While a strip's first tiles run, they fetch the next strip of `panels`.
void prefetch_next_strip(const Halide::OutputImageParam& panels, const Halide::Expr& tiles,
                         const Tile& tile, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
