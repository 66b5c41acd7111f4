// The extern stage of generators/product/matmul_blas.cpp: it turns Halide's buffers into a Gemm.
#include <HalideRuntime.h>

#include <algorithm>

#include "runtime/blas/blas.h"
#include "runtime/workers/worker.h"

namespace sylvite::runtime {

namespace {

// Refuses strides that are not those of a slice of a dense matrix.
BlasMatrix matrix(const halide_buffer_t& buffer) {
  const DType type =
      buffer.type.code == halide_type_uint ? bf16 : DType{buffer.type.code, buffer.type.bits};
  for (const bool by_columns : {false, true}) {
    const halide_dimension_t& along = buffer.dim[by_columns ? 1 : 0];
    const halide_dimension_t& across = buffer.dim[by_columns ? 0 : 1];
    const std::int64_t leading = across.extent == 1 ? along.extent : across.stride;
    if ((along.extent == 1 || along.stride == 1) && leading >= along.extent) {
      return {{reinterpret_cast<std::byte*>(buffer.host), type}, by_columns, leading};
    }
  }
  throw BlasRefusal();
}

Gemm describe(const halide_buffer_t& a, const halide_buffer_t& b, const halide_buffer_t& c,
              bool allow_tf32, bool accumulate) {
  const auto loop = [&](int d) {
    return Loop<3>{c.dim[d].extent, {a.dim[d].stride, b.dim[d].stride, c.dim[d].stride}};
  };
  const Gemm gemm{c.dim[1].extent, c.dim[0].extent, a.dim[0].extent, matrix(a),  matrix(b),
                  matrix(c),       loop(2),         loop(3),         allow_tf32, accumulate};
  if (gemm.c.by_columns) throw BlasRefusal();
  return gemm;
}

// An operand is needed wherever the output is, and for all of k.
void answer_bounds_query(halide_buffer_t& operand, int k_dimension, int depth,
                         const halide_buffer_t& out) {
  if (!operand.is_bounds_query()) return;
  std::copy_n(out.dim, out.dimensions, operand.dim);
  operand.dim[k_dimension] = {0, depth, 0};
}

}  // namespace

extern "C" int multiply_with_blas(void* user_context, halide_buffer_t* a, halide_buffer_t* b,
                                  int depth, bool allow_tf32, bool accumulate,
                                  halide_buffer_t* out) {
  // Halide asks even under no_bounds_query, and mixes real buffers with the queries.
  if (a->is_bounds_query() || b->is_bounds_query() || out->is_bounds_query()) {
    answer_bounds_query(*a, 0, depth, *out);
    answer_bounds_query(*b, 1, depth, *out);
    return halide_error_code_success;
  }
  return Worker::in_hook(user_context, [&](Worker& worker) {
    worker.blas->multiply(worker, describe(*a, *b, *out, allow_tf32, accumulate));
  });
}

}  // namespace sylvite::runtime
