// Pools the table rows that each bag's entries name.
#pragma once

#include <Halide.h>

#include "generators/tile.h"

namespace sylvite::generators {

enum class Pooling { sum, weighted, max, argmax };

struct Bags {
  Halide::Func table;  // (column, row)
  Halide::Expr rows;
  Halide::Func indices;  // (entry) -> a row in [0, rows), as int32.
  Halide::Func weights;  // (entry), in the accumulator's type.
  Halide::Expr entries;
  Halide::Func bounds;  // Bag b holds the entries from bounds(b) up to bounds(b + 1).
  Halide::Func sizes;  // (bag) -> its entries that are not padding, whichever shard has their rows.
  Halide::Expr mean;   // Whether sums are divided by those sizes.
  Halide::Expr first_row;  // Of the table, in the whole one of which it may be a window.

  // Above 1, entries are taken in aligned groups of this many, so that their rows can be loaded
  // together, and a negative index is skipped. `indices` is then padded to whole groups.
  int group = 1;
};

struct EmbeddingBag {
  Halide::Var column{"column"}, bag{"bag"};
  Halide::Var member{"member"}, group{"group"};
  Halide::RDom each_group;
  Halide::Func named{"named"};        // The rows that a group names.
  Halide::Func gathered{"gathered"};  // Their elements, as stored.
  Halide::Func pool{"pool"};          // The running reduction.
  Halide::Func pooled{"pooled"};      // For argmax, the winning row.
};

EmbeddingBag embedding_bag(const Bags& bags, Pooling pooling, Halide::Type output_type);

struct EmbeddingBagSchedule {
  Tile tile;
  int prefetch_distance;  // In entries.
};

void schedule_cpu(EmbeddingBag& stages, const Halide::OutputImageParam& table,
                  const Halide::OutputImageParam& indices, const EmbeddingBagSchedule& schedule,
                  Halide::Pipeline pipeline);

// `aligned` promises that rows of the table and the output are whole, aligned vectors.
void schedule_cuda(EmbeddingBag& stages, const Halide::OutputImageParam& table,
                   const Halide::Expr& aligned, Halide::Pipeline pipeline);

}  // namespace sylvite::generators
