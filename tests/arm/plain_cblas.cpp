// Stands in for OpenBLAS in a cross-build, so that the kernels which call a BLAS run in emulation.

namespace {

constexpr int kTransposed = 112;

// Sylvite asks only for row-major results.
template <class T>
void multiply(int transpose_a, int transpose_b, int m, int n, int k, T alpha, const T* a, long lda,
              const T* b, long ldb, T beta, T* c, long ldc) {
  const auto at = [](const T* matrix, int transpose, long leading, int row, int column) {
    return transpose == kTransposed ? matrix[column * leading + row]
                                    : matrix[row * leading + column];
  };
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      T sum = 0;
      for (int i = 0; i < k; ++i) {
        sum += at(a, transpose_a, lda, row, i) * at(b, transpose_b, ldb, i, column);
      }
      T& result = c[row * ldc + column];
      result = alpha * sum + (beta == 0 ? 0 : beta * result);
    }
  }
}

}  // namespace

#define GEMM(name, T)                                                                       \
  extern "C" void name(int, int transpose_a, int transpose_b, int m, int n, int k, T alpha, \
                       const T* a, int lda, const T* b, int ldb, T beta, T* c, int ldc) {   \
    multiply(transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);       \
  }
GEMM(cblas_sgemm, float)
GEMM(cblas_dgemm, double)
