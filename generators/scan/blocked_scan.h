// The scan's algorithm for CUDA. A generator defines it with these functions, adds any stage that
// follows, and gives both to the schedule. scan_generator.h does so for the runtime's kernels.
//
// The steps are cut into tiles, a tile into parts and, between those, the parts are gathered in
// groups. Sums go up that tree, and what precedes each part comes down.
//
// In a scan longer than one tile, a block may walk along the tiles and carry their sum. If there
// are too few lanes to fill the GPU that way, it takes three passes: each tile's total; what
// precedes each tile, which is this same scan over those totals; and the values.
#pragma once

#include <Halide.h>

#include <algorithm>
#include <vector>

#include "generators/common/consumer.h"
#include "generators/scan/scan_form.h"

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
  // One thread adds up each group, and one each lane's groups, while the others wait.
  [[nodiscard]] int group_parts() const { return std::min(parts, parts > 64 ? 16 : 8); }
  [[nodiscard]] int groups() const { return parts / group_parts(); }
};

// Each buffer is (piece, step, lane, slab), and starts at 0. A piece is one number of an element or
// of a sum. In rows that are made of vectors, a step is a vector and a piece is one of its
// elements.
struct BlockedInputs {
  std::vector<Halide::ImageParam> operands;
  bool of_sums = false;  // The one operand holds sums, and the values are sums too.

  // The sum that precedes each tile, so a step is a tile. That of the first is the initial state.
  Halide::ImageParam carries;
  // How many fields it has: none, the form's initial fields, or all. The others are the empty
  // sum's.
  Halide::Expr carried_fields;

  // How many tiles a block takes in turn: 1, or all of them. Undefined if it is always 1.
  Halide::Expr walked_tiles;

  Halide::Expr exclusive;
  Halide::Expr reverse;  // Within vectors. Negative strides do the rest.
};

// A stage that a pass does not need is undefined.
struct BlockedScan {
  Halide::Var step{"step"}, part{"part"}, group{"group"}, lane{"lane"}, tile{"tile"}, slab{"slab"};
  Halide::Var piece{"piece"};
  int pieces = 0;             // Of the result.
  Halide::Expr walked_tiles;  // As in the inputs.

  Halide::Func elements{"elements"};
  Halide::Func terms{"terms"};  // What each adds, where there is no shortcut.
  Halide::Func first{"first"};  // What the shortcut takes as the first element of a part.
  Halide::Func quick_before{"quick_before"};  // The form's shortcut, within a part.
  Halide::Func kept{"kept"};                  // Its sums if it held, and otherwise the elements.
  Halide::Func part_total{"part_total"};
  Halide::Func before_part{"before_part"};    // Within its group. The last is the group's total.
  Halide::Func before_group{"before_group"};  // From the start of the scan, likewise.
  Halide::Func before_step{"before_step"};    // Likewise, and then its value.
  Halide::Func finished{"finished"};          // Those values, or the shortcut's.
  Halide::Func result{"result"};  // (piece, step, lane, slab); for totals, a step is a tile.
};

// The values, rounded to `type`.
BlockedScan blocked_scan(const ScanForm& form, const Blocking& blocking,
                         const BlockedInputs& inputs, Halide::Type type);

// The first pass over a long scan. It has no use for the carries.
BlockedScan totals_of_tiles(const ScanForm& form, const Blocking& blocking,
                            const BlockedInputs& inputs);

// The consumer is `result` or a stage that reads it at its own step, lane and slab, and whose
// extent along `piece` is a constant. No element is stored twice, and a block has read all of its
// tile before it stores any, so the consumer may be in place.
void schedule_cuda(BlockedScan& stages, const Consumer& consumer, const Blocking& blocking,
                   Halide::Pipeline pipeline);

}  // namespace sylvite::generators
