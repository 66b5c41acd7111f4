#include "runtime/blas/cblas.h"

#include "runtime/core/shared_library.h"

namespace sylvite::runtime {

namespace {

template <class T>
using GemmFunction = void(int layout, int transpose_a, int transpose_b, int m, int n, int k,
                          T alpha, const T* a, int lda, const T* b, int ldb, T beta, T* c, int ldc);

template <class T>
void multiply_each(GemmFunction<T>* function, const Gemm& g) {
  constexpr int kRowMajor = 101;
  const auto transpose = [](const BlasMatrix& matrix) {
    constexpr int kNo = 111, kYes = 112;
    return matrix.by_columns ? kYes : kNo;
  };
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  // The library has threads of its own, so the batch stays on this one.
  const Loops<3> batch = {g.batch, g.outer};
  for (std::int64_t i = 0; i < iterations(batch); ++i) {
    const Offsets<3> at = offsets_at(batch, i);
    function(kRowMajor, transpose(g.a), transpose(g.b), narrow(g.m), narrow(g.n), narrow(g.k), 1,
             g.a.first.as<T>() + at[0], narrow(g.a.leading), g.b.first.as<T>() + at[1],
             narrow(g.b.leading), g.accumulate ? 1 : 0, g.c.first.as<T>() + at[2],
             narrow(g.c.leading));
  }
}

class Cblas : public Blas {
 public:
  explicit Cblas(const SharedLibrary& library)
      : sgemm_(library["cblas_sgemm"]), dgemm_(library["cblas_dgemm"]) {}

  [[nodiscard]] protocol::BlasLibrary library() const override {
    return protocol::BlasLibrary::cblas;
  }

  void multiply(Worker& /*worker*/, const Gemm& gemm) override {
    if (gemm.c.first.type == f32) {
      multiply_each<float>(sgemm_, gemm);
    } else {
      multiply_each<double>(dgemm_, gemm);
    }
  }

 private:
  GemmFunction<float>* sgemm_;
  GemmFunction<double>* dgemm_;
};

}  // namespace

std::unique_ptr<Blas> load_cblas(const char* library) {
  return std::make_unique<Cblas>(SharedLibrary(library, "blas_library could not be loaded"));
}

}  // namespace sylvite::runtime
