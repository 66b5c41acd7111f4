// The step before each chunk of bags is pooled. Reads a call's offsets and indices on the CPU, and
// checks their values. What comes out is the same whatever the index types, strides and padding, so
// those need no kernels of their own.
//
// An entry is a position in `indices`, counted row by row if that is 2-D.
#pragma once

#include <cstdint>

#include "runtime/bag/embedding_bag.h"
#include "runtime/workers/scratch.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

// Writes bags + 1 values: the entry at which each bag starts, and the one at which the last ends.
void read_bag_starts(const BagEntries& p, std::int64_t* starts);

// Writes the rows, of the whole table, that the entries from `begin` up to `end` name.
void read_rows(Worker& worker, const BagEntries& p, std::int64_t begin, std::int64_t end,
               std::int32_t* rows);

// Some whole bags, or a segment of one long bag.
struct Chunk {
  std::int64_t first_bag;
  std::int64_t bags;
  std::int64_t begin;  // In entries.
  std::int64_t end;
};

// Bags as the kernels take them.
struct Entries {
  std::int64_t bags;
  std::int32_t* bounds;  // bags + 1 positions in `rows`.
  std::int32_t* sizes;   // For each bag, its entries that are not padding, in the window or not.
  std::int32_t* rows;    // Of the window.
  Elements weights;      // In the accumulator's type, or null.

  [[nodiscard]] std::int32_t count() const { return bounds[bags]; }
};

// A chunk's entries, checked, and without those that are padding or outside the window.
class ChunkEntries : public Entries {
 public:
  ChunkEntries(Worker& worker, const BagProblem& problem, const std::int64_t* starts,
               const Chunk& chunk);

 private:
  LeasedArray<std::int32_t> integers_;
  Lease widened_weights_;
};

void write_offset2bag(const Tensor& offset2bag, std::int64_t begin, std::int64_t end,
                      std::int64_t bag);

}  // namespace sylvite::runtime
