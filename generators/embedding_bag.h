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
  Halide::Func bounds;    // Bag b holds the entries from bounds(b) up to bounds(b + 1).
  Halide::Func divisors;  // (bag) -> what its sum is divided by, if above 1.
};

struct EmbeddingBag {
  Halide::Var column{"column"}, bag{"bag"};
  Halide::RDom entry;
  Halide::Func pool{"pool"};      // The running reduction.
  Halide::Func pooled{"pooled"};  // In the accumulator's type; for argmax, the row as int64.
};

EmbeddingBag embedding_bag(const Bags& bags, Pooling pooling);

struct EmbeddingBagSchedule {
  Tile tile;
  int prefetch_distance;  // In entries.
};

void schedule_cpu(EmbeddingBag& stages, const Halide::OutputImageParam& table,
                  const Halide::OutputImageParam& indices, const EmbeddingBagSchedule& schedule,
                  Halide::Pipeline pipeline);

}  // namespace sylvite::generators
