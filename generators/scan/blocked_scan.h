// The scan for many threads. The steps are cut into tiles, a tile into parts and, between those,
// the parts are gathered in groups. Sums go up that tree, and what precedes each part comes down.
//
// A scan longer than one tile takes three passes: each tile's total; what precedes each tile, which
// is this same scan over those totals; and the values.
#pragma once

#include <Halide.h>

#include <algorithm>

namespace sylvite::generators {

// What one block of threads takes. Each thread takes one part of one lane.
struct Blocking {
  int lanes;
  int parts;
  int part_steps;
  bool steps_adjacent;  // In memory; otherwise the lanes are.
  int vector_steps;     // Above 1, rows are made of aligned vectors of this many steps.

  [[nodiscard]] int threads() const { return parts * lanes; }
  [[nodiscard]] int tile_steps() const { return parts * part_steps; }
  [[nodiscard]] int group_parts() const { return std::min(parts, 16); }
  [[nodiscard]] int groups() const { return parts / group_parts(); }
};

// A stage that a pass does not need is undefined.
struct BlockedScan {
  Halide::Var step{"step"}, part{"part"}, group{"group"}, lane{"lane"}, tile{"tile"}, slab{"slab"};
  Halide::Var piece{"piece"};  // Of a vector, of a complex number, or of a sum.

  Halide::Func elements{"elements"};
  Halide::Func terms{"terms"};                // What each adds, where there is no shortcut.
  Halide::Func close_before{"close_before"};  // The shortcut of close_sum.h, within a part.
  Halide::Func kept{"kept"};                  // Its sums if it held, and otherwise the elements.
  Halide::Func part_total{"part_total"};
  Halide::Func before_part{"before_part"};    // Within its group. The last is the group's total.
  Halide::Func before_group{"before_group"};  // From the start of the scan, likewise.
  Halide::Func before_step{"before_step"};    // Likewise, and then its value.
  Halide::Func finished{"finished"};          // Those values, or the shortcut's.
  Halide::Func result{"result"};  // (piece, step, lane, slab); for totals, a step is a tile.
};

void schedule_cuda(BlockedScan& stages, const Blocking& blocking, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
