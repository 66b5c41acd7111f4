// The product engine: result = addend + a x b, over two batch dimensions. A batch stride of 0
// broadcasts an operand. A generator defines what follows `result`, and gives that to a schedule.
#pragma once

#include <Halide.h>

#include <vector>

#include "generators/common/consumer.h"
#include "generators/common/tile.h"

namespace sylvite::generators {

struct Matmul {
  Halide::Var n{"n"}, m{"m"}, batch{"batch"}, outer{"outer"};
  Halide::Var panel{
      "panel"};  // If b is in panels, `product` has this too, and its n is within one.
  Halide::RDom k;
  Halide::Func product{"product"};
  Halide::Func result{"result"};

  [[nodiscard]] std::vector<Halide::Var> at() const { return {n, m, batch, outer}; }
};

// a is (k, m, batch, outer), b is (n, k, batch, outer), and both are in the result's type. A
// schedule works on whole tiles, so both must have some value for the rows and columns past their
// ends.
Matmul matmul(const Halide::Func& a, const Halide::Func& b, const Halide::Func& addend,
              const Halide::Expr& depth);

// The same, where b is (column, k, panel, batch, outer), as read_panels() gives it.
Matmul matmul_by_panels(const Halide::Func& a, const Halide::Func& b, int panel_width,
                        const Halide::Func& addend, const Halide::Expr& depth);

// Lengthens an operand along dimension `k` to whole vectors, without reading past its end. The last
// vector is moved back to end where the operand does, and has zeros where it overlaps the one
// before.
Halide::Func in_whole_vectors(const Halide::Func& operand, int k, const Halide::Expr& depth,
                              int lanes);

// The rows of a, for an instruction that multiplies a group of neighbours along k and adds them
// into one lane. They are padded with zeros to whole groups.
struct GroupedRows {
  Halide::Var k{"k"}, row{"row"}, batch{"batch"}, outer{"outer"};
  int size;
  Halide::Func packed{"packed_a"};
  Halide::Func a{"a_in_groups"};
  // Where panels hold b + 128, that adds 128 times each row's sum, which the addend takes away.
  Halide::Func row_sum{"row_sum"};
  Halide::Func addend{"corrected_addend"};
  Halide::Expr depth;
};

GroupedRows in_groups(const Halide::ImageParam& a, const Halide::Func& addend, int size,
                      const Halide::Target& target);

// The CPU's schedules use one thread, since the runtime shares out parts of the result. No schedule
// stores an element twice, so any consumer may work in place.

// For many rows, and b in panels: holds a tile of the result in registers for all of k.
void schedule_cpu_packed(Matmul& stages, Consumer out, const Tile& tile);

// After that, where a is a buffer: the tiles of one row of them fetch the next rows of a.
void prefetch_rows_of_a(const Halide::OutputImageParam& a, const Tile& tile,
                        Halide::Pipeline pipeline);

// The same as schedule_cpu_packed, for groups.
void schedule_cpu_groups(Matmul& stages, GroupedRows& g, Consumer out,
                         const Halide::OutputImageParam& a, const Tile& tile);

// For few rows, where b is contiguous along n: reads b once, `tile.rows` of its rows at a time.
void schedule_cpu_streaming(Matmul& stages, Consumer out, const Tile& tile);

// For few rows, where b is contiguous along k: `tile.rows` dot products at a time.
void schedule_cpu_dot(Matmul& stages, Consumer out, const Tile& tile);

// For many tiny matrices: a vector holds the same element of several of them. `a` and `b` are what
// the product reads, and each of their elements is gathered just once.
struct Batched {
  Halide::Func stage;
  Halide::Expr batch_stride;  // Of the buffer behind it. 0 and 1 get loops of their own.
};
void schedule_cpu_batched(Matmul& stages, Consumer out, const Batched& a, const Batched& b,
                          const Tile& tile);

// After any of those, compiles the kernel once for each value of a run-time condition. Returns the
// consumer for when it holds.
Consumer schedule_both_ways(Consumer out, const Halide::Expr& condition);

// A block of threads takes a square of the result, `side` wide, and stages slices of a and b in
// shared memory. Both must be 0 from the end of k to the end of its last slice.
struct MatmulBlock {
  static constexpr int kDepth = 16;
  int side;
};

void schedule_cuda_tiled(Matmul& stages, Consumer out, Halide::Func a, Halide::Func b,
                         const Halide::OutputImageParam& a_buffer,
                         const Halide::OutputImageParam& b_buffer, const MatmulBlock& block);

// For matrices that are too small to fill a block: each thread reads its own tile's operands.
void schedule_cuda_direct(Matmul& stages, Consumer out, int rows, int columns,
                          Halide::Pipeline pipeline);

}  // namespace sylvite::generators
