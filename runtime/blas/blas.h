// A vendor's matrix product. To add a vendor, implement Blas, give it a variant of matmul_blas in
// generators/product/kernels.cmake, and let the context load it.
#pragma once

#include <cstdint>

#include "protocol/product.h"
#include "runtime/core/layout.h"
#include "runtime/core/tensor.h"

namespace sylvite::runtime {

class Worker;

// A matrix as a BLAS takes it.
struct BlasMatrix {
  Elements first;
  bool by_columns;
  std::int64_t leading;  // From one row, or column, to the next.
};

// c = a x b over two batch loops, whose strides are a's, b's and c's. c is stored by rows.
struct Gemm {
  std::int64_t m, n, k;
  BlasMatrix a, b, c;
  Loop<3> batch, outer;
  bool allow_tf32;
  bool accumulate;  // c += a x b
};

// Thrown for a product that the library will not take. Another way of computing it may follow.
struct BlasRefusal {};

class Blas {
 public:
  virtual ~Blas() = default;

  // Its variant of the matmul_blas generator, whose kernels say which types it takes.
  [[nodiscard]] virtual protocol::BlasLibrary library() const = 0;
  virtual void multiply(Worker& worker, const Gemm& gemm) = 0;
};

}  // namespace sylvite::runtime
