// The steps of the sort on CUDA. Each thread makes a few neighbouring keys of the result: it
// searches for where they begin in the two runs that it merges, and then takes the smaller key in
// turn.
#pragma once

#include <Halide.h>

#include <functional>
#include <vector>

namespace sylvite::generators {

inline constexpr int kKeysInThread = 8;

// For kKeysInThread keys, with no branches.
std::vector<Halide::Expr> sorted_by_network(std::vector<Halide::Expr> keys);

struct Merge {
  Halide::Func skipped;  // How many keys of the first run come before a thread's.
  Halide::Func walk;     // (step, thread): that number after the step, and the key that it took.
  Halide::Func merged;
};

// Merges each pair of runs among `count` keys. A run has 2^run_bits keys, or what is left. The
// first of `at` is a key's position, and `read` may use the others.
Merge merge_pairs(const std::function<Halide::Expr(const Halide::Expr&)>& read,
                  const Halide::Expr& count, const Halide::Expr& run_bits,
                  const std::vector<Halide::Var>& at);

// One merge in a launch, or all the merges within each tile.
void schedule_cuda(Merge& stages);
void schedule_cuda_tiles(Halide::Func of_threads, std::vector<Merge>& merges, Halide::Func runs,
                         int tile_keys);

}  // namespace sylvite::generators
