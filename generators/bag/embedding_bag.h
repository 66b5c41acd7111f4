// The bag engine: pools the table rows that each bag's entries name. A generator says how to read
// those, defines what follows `pooled`, and gives that to a schedule.
#pragma once

#include <Halide.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "generators/common/consumer.h"
#include "generators/common/fields.h"
#include "generators/common/tile.h"
#include "protocol/bag.h"

namespace sylvite::generators {

using protocol::Pooling;

inline const std::map<std::string, Pooling> kPoolings = {
    {"sum", Pooling::sum},       {"weighted", Pooling::weighted}, {"max", Pooling::max},
    {"argmax", Pooling::argmax}, {"routed", Pooling::routed},     {"rounded", Pooling::rounded}};

struct Bags {
  using OfBag = std::function<Halide::Expr(const Halide::Expr& bag)>;
  using InBag = std::function<Halide::Expr(const Halide::Expr& i, const Halide::Expr& bag)>;

  // What it takes to decode one element of the table. For `routed`, its winner comes last.
  std::function<Fields(const Halide::Expr& column, const Halide::Expr& row,
                       const Halide::Expr& bag)>
      load;
  std::function<Halide::Expr(const Fields& loaded, const Halide::Expr& column)> decode;

  Halide::Func indices;  // (entry) -> a row of the table, as int32.
  InBag weight;          // Of an entry, in the accumulator's type.
  Halide::Expr entries;
  OfBag begin, end;
  OfBag size;       // Its entries that are not padding, whichever shard has their rows.
  OfBag mean;       // Whether the sum is divided by that.
  OfBag first_row;  // Of the table, in the whole one of which it may be a window.

  // Above 1, entries are taken in aligned groups of this many, so that their rows can be loaded
  // together, and a negative index is skipped. `indices` is then padded to whole groups.
  int group = 1;
  // If there is no negative index, a group's rows are all loaded, without a branch for each.
  bool all_rows_exist = false;
  // Or else this saves the branches: an entry that does not count loads row 0, which must exist.
  bool reads_row_0 = false;

  // If these are given, a bag also takes in some results of pooling its parts, in order.
  OfBag pieces;
  std::function<Halide::Expr(const Halide::Expr& column, const Halide::Expr& i,
                             const Halide::Expr& bag)>
      piece;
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

// On the CPU, the consumer's loops are (column, bag). A schedule works on whole tiles, so `load`
// must give some value for the columns past a row's end. column_cover.h has the fastest way to do
// that.

// Holds a tile of the result in registers for a whole bag.
void schedule_cpu(EmbeddingBag& stages, Consumer out, const Tile& tile);

// For entries in groups: reads each group's rows side by side, from end to end, and keeps the
// result in the first-level cache. Threads share out the columns of very wide rows.
void schedule_cpu_streaming(EmbeddingBag& stages, Consumer out, int lanes);

// Once for a pipeline, after either of those. `distance` is in entries.
void prefetch_ahead(const EmbeddingBag& stages, const Halide::OutputImageParam& table,
                    const Halide::OutputImageParam& indices, int distance,
                    Halide::Pipeline pipeline);

struct CudaBagSchedule {
  int lanes;                        // The columns that a thread takes, as one aligned vector.
  std::vector<Halide::Func> facts;  // About a bag. A thread works each out once.
  Halide::Expr usual_case;          // If given, the kernel is compiled apart for when it holds.
  bool reads_pages = false;         // As read_at() does.
  // False if neither a thread's columns nor a group's indices fill 128 bits.
  bool has_wide_accesses = true;
  bool columns_are_apart = false;  // Then they are no vector after all.
};

// The consumer's loops are (column in a vector, vector, bag, table).
void schedule_cuda(EmbeddingBag& stages, Consumer out, const CudaBagSchedule& schedule,
                   Halide::Pipeline pipeline);

}  // namespace sylvite::generators
