// b is contiguous along n, along k, or along neither, and each has its own way into the panels.
#include "generators/product/panels.h"

#include "schedules/passes/transpose.h"

namespace sylvite::generators {

using namespace Halide;

namespace {

// Each row of b is read from end to end. The usual widths get loops with nothing to count.
void along_rows(Panels& p, Stage stage, const Expr& vectors, int lanes) {
  const Var lane("lane");
  const auto in_pieces_of = [&](Stage each, int columns) {
    each.split(p.column, p.column, lane, columns, TailStrategy::RoundUp)
        .reorder(p.member, lane, p.column, p.panel, p.group)
        .unroll(p.member)
        .vectorize(lane);
  };
  for (int count = 1; count <= 4; ++count) {
    in_pieces_of(stage.specialize(vectors == count), count * lanes);
  }
  in_pieces_of(stage, lanes);
}

// Square blocks, transposed in registers.
void in_squares(Panels& p, Stage stage, int side) {
  const Var lane("lane"), block("block"), across("across");
  stage.split(p.column, block, lane, side, TailStrategy::RoundUp)
      .split(p.group, p.group, across, side, TailStrategy::ShiftInwards)
      .reorder(p.member, lane, across, p.group, block)
      .vectorize(lane)
      .never_partition_all();
}

}  // namespace

void schedule_cpu(Panels& p, const OutputImageParam& b, const Expr& vectors, int lanes,
                  Pipeline pipeline) {
  p.packed.bound(p.member, 0, p.size).never_partition(p.batch, p.outer);
  along_rows(p, p.packed.specialize(b.dim(0).stride() == 1), vectors, lanes);
  if (p.size > 1) {
    // A group is then in one piece in b already.
    p.packed.specialize(b.dim(1).stride() == 1)
        .vectorize(p.member)
        .unroll(p.column, lanes, TailStrategy::RoundUp)
        .never_partition(p.column, p.panel);
  } else {
    const int side = square_side(p.packed.type(), lanes);
    in_squares(p, p.packed.specialize(b.dim(1).stride() == 1 && b.dim(1).extent() >= side), side);
    transpose_loads(pipeline, {b}, "across");
  }
  // Otherwise each vector is gathered, and the loops follow b's memory as closely as they can. Only
  // the last panel can reach past b's end.
  const Var lane("lane");
  const auto gathering = [&](Stage stage) {
    return stage.split(p.column, p.column, lane, lanes, TailStrategy::RoundUp)
        .unroll(p.member)
        .vectorize(lane);
  };
  gathering(p.packed.specialize(abs(b.dim(0).stride()) < abs(b.dim(1).stride())))
      .reorder(p.member, lane, p.column, p.panel, p.group)
      .never_partition(p.group, p.panel);
  gathering(p.packed).reorder(p.member, lane, p.group, p.column).never_partition(p.group, p.panel);
}

}  // namespace sylvite::generators
