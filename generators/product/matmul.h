// result = addend + a x b, over two batch dimensions. A batch stride of 0 broadcasts an operand.
#pragma once

#include <Halide.h>

#include "generators/common/tile.h"

namespace sylvite::generators {

struct Matmul {
  Halide::Var n{"n"}, m{"m"}, batch{"batch"}, outer{"outer"};
  Halide::RDom k;
  Halide::Func product{"product"};
  Halide::Func result{"result"};
};

// a is (k, m, batch, outer), b is (n, k, batch, outer), and both are in the result's type.
Matmul matmul(const Halide::Func& a, const Halide::Func& b, const Halide::Func& addend,
              const Halide::Expr& depth);

// b, which must be defined for whole panels, read through panels that are a register tile wide.
// Halide cannot schedule a change of layout that splits a dimension, so the operand itself spells
// it out.
struct Panels {
  Halide::Var column{"column"}, k{"k"}, panel{"panel"}, batch{"batch"}, outer{"outer"};
  Halide::Func packed{"packed"};
  Halide::Func b{"b_in_panels"};
};

Panels in_panels(const Halide::Func& b, int panel_width);

// An operand whose length along dimension `k` is made whole vectors. The last one moves inwards,
// and has zeros for what the one before it has.
Halide::Func in_whole_vectors(const Halide::Func& operand, int k, const Halide::Expr& depth,
                              int lanes);

// Both operands, laid out for an instruction that multiplies a group of neighbours along k and adds
// them into one lane. They are padded with zeros to whole groups.
struct Groups {
  Halide::Var member{"member"}, column{"column"}, k{"k"}, panel{"panel"}, row{"row"},
      batch{"batch"}, outer{"outer"};
  int size;
  Halide::Func packed_a{"packed_a"};  // (k, row)
  Halide::Func packed_b{"packed_b"};  // (member, column, group, panel)
  Halide::Func row_sum{"row_sum"};    // Of a. Defined only if b is offset.
  Halide::Func a{"a_in_groups"}, b{"b_in_groups"};
  Halide::Func addend{"corrected_addend"};
  Halide::Expr depth;
};

// Pairs are of bf16, or of int8 as int16. Fours are of int8, by b + 128 as uint8.
Groups in_groups(const Halide::ImageParam& a, const Halide::ImageParam& b,
                 const Halide::Func& addend, int size, int panel_width);

// How much of the result one thread takes at a time. The runtime fits it to caches and threads.
struct MatmulTask {
  Halide::Expr columns;  // In register tiles.
  Halide::Expr rows;     // In register tiles.
  Halide::Expr batches;
};

// For many rows: packs b, and holds a tile of the result in registers for all of k.
void schedule_cpu_packed(Matmul& stages, Panels& panels, const Halide::OutputImageParam& b,
                         const Tile& tile, const MatmulTask& task, Halide::Pipeline pipeline);

// The same for groups.
void schedule_cpu_groups(Matmul& stages, Groups& groups, const Halide::OutputImageParam& a,
                         const Halide::OutputImageParam& b, const Tile& tile,
                         const MatmulTask& task, Halide::Pipeline pipeline);

// For few rows, where b is contiguous along n: reads b once, `tile.rows` of its rows at a time.
void schedule_cpu_streaming(Matmul& stages, const Tile& tile, const MatmulTask& task);

// For few rows, where b is contiguous along k: `tile.rows` dot products at a time.
void schedule_cpu_dot(Matmul& stages, const Tile& tile, const MatmulTask& task);

// A block of threads takes a square of the result, `side` wide, and stages slices of a and b, which
// must be defined for whole squares and slices, in shared memory.
struct MatmulBlock {
  static constexpr int kDepth = 16;
  int side;
};

void schedule_cuda(Matmul& stages, Halide::Func a, Halide::Func b,
                   const Halide::OutputImageParam& a_buffer,
                   const Halide::OutputImageParam& b_buffer, Halide::Func output,
                   const MatmulBlock& block);

// For matrices that are too small to fill a block: each thread reads its own tile's operands.
void schedule_cuda_direct(Matmul& stages, Halide::Func output, int rows, int columns,
                          Halide::Pipeline pipeline);

}  // namespace sylvite::generators
