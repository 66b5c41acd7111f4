// selective_scan on the CPU, for a tile of channels and steps that fits the cache. Vectors run
// across the channels, and each of the N states goes through all the tile's steps in turn.
//
// As in generators/scan/scan.h, a running sum is an output with stride 0 along what it sums over.
// The runtime leaves its first value there.
#pragma once

#include <Halide.h>

#include "generators/common/tile.h"
#include "generators/recurrence/selective_step.h"
#include "generators/scan/scan.h"

namespace sylvite::generators {

struct SelectiveTile {
  Halide::Var channel{"channel"}, step{"step"}, n{"n"};
  Halide::Func prepared{"prepared"}, rates{"rates"};
  Scan scan;                      // Its slabs are the n's. It gives the states, and any readouts.
  Halide::Func output{"output"};  // (channel, step). Undefined if only the states are wanted.
};

SelectiveTile selective_tile(const SelectiveInputs& inputs, bool gives_output);
void schedule_cpu(SelectiveTile& stages, const Tile& tile);

// A strip is as many channels as are in registers together, and a lane is one of them.
struct SelectiveTileGradient {
  // The fields of `sums`, by what each is summed over.
  enum Sum : int {
    kOfState,  // Over the steps, from the last. These two go on into the tile before.
    kOfA,
    kReadout,  // Over n, as in StateSums.
    kOfAdded,
    kOfSize,
    kOfB,  // Over the strips.
    kOfC,
    kSums
  };

  Halide::Var lane{"lane"}, step{"step"}, n{"n"}, strip{"strip"}, channel{"channel"};
  Halide::RDom onwards, backwards, each_lane;  // `backwards` is over (step, n, strip).
  Halide::Func prepared{"prepared"}, rates{"rates"};
  Halide::Func states{"states"};        // Before each step, with the decay that led to them.
  Halide::Func sums{"sums"};            // (lane, step, n, strip)
  Halide::Func gradients{"gradients"};  // (channel, step), as SelectiveStep gives them.
  Halide::Func across_lanes{"across_lanes"};
  Halide::Func of_b_and_c{"of_b_and_c"};  // (step, n)
};

// `state` is (channel, n), and precedes the tile.
SelectiveTileGradient selective_tile_gradient(const SelectiveInputs& inputs,
                                              const Halide::ImageParam& grad_out,
                                              const Halide::ImageParam& state, int lanes);
void schedule_cpu(SelectiveTileGradient& stages, const Tile& tile);

}  // namespace sylvite::generators
