// Ways to lay a stage's loops over CUDA's threads.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/elementwise.h"

namespace sylvite::generators {

// One thread for each point of `dimensions`, innermost first. They all go into the grid's x, the
// only dimension that may pass 65535, so their product must fit int32. Returns the thread's Var.
Halide::Var one_thread_each(Halide::Stage stage, const std::vector<Halide::Var>& dimensions);

// Spreads `dimensions` over the threads of a block, each of which takes several points in turn.
void share_among_threads(Halide::Stage stage, const std::vector<Halide::Var>& dimensions,
                         int threads = kBlockThreads);

// The result keeps the name of the last.
Halide::Var fuse_all(Halide::Stage& stage, const std::vector<Halide::Var>& dimensions);

}  // namespace sylvite::generators
