// cuBLAS is column-major, so it is given c^T = b^T x a^T.
#include "runtime/cuda/cublas.h"

#include <array>
#include <atomic>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "runtime/core/shared_library.h"
#include "runtime/dispatch/kernel.h"
#include "runtime/workers/worker.h"
#include "tables/matmul_pointers.h"

namespace sylvite::runtime::cuda {

namespace {

using Status = int;
using Size = std::int64_t;

// The values of cublas_api.h and library_types.h.
constexpr Status kAllocationFailed = 3, kInvalidValue = 7, kNotSupported = 15;
constexpr int kTypeF32 = 0, kTypeF64 = 1, kTypeF16 = 2, kTypeI8 = 3, kTypeI32 = 10, kTypeBf16 = 14;
constexpr int kComputeF32 = 68, kComputeF64 = 70, kComputeI32 = 72, kComputeTf32 = 77;
constexpr int kDefaultAlgorithm = -1;
constexpr int kNoReducedPrecisionSums = 16;

// What NVIDIA recommends for Hopper. With its own, cuBLAS would allocate inside captured graphs.
constexpr Size kWorkspaceBytes = 32 << 20;

struct Api {
  SharedLibrary library;

  Status (*create)(Handle*) = library["cublasCreate_v2"];
  Status (*destroy)(Handle) = library["cublasDestroy_v2"];
  Status (*set_math_mode)(Handle, int) = library["cublasSetMathMode"];
  Status (*set_stream)(Handle, Handle stream) = library["cublasSetStream_v2"];
  Status (*set_workspace)(Handle, void*, std::size_t) = library["cublasSetWorkspace_v2"];
  const char* (*status_string)(Status) = library["cublasGetStatusString"];
  Status (*single)(Handle, int, int, Size, Size, Size, const void* alpha, const void*, int, Size,
                   const void*, int, Size, const void* beta, void*, int, Size, int compute,
                   int algorithm) = library["cublasGemmEx_64"];
  Status (*strided)(Handle, int, int, Size, Size, Size, const void* alpha, const void*, int, Size,
                    Size, const void*, int, Size, Size, const void* beta, void*, int, Size, Size,
                    Size count, int compute,
                    int algorithm) = library["cublasGemmStridedBatchedEx_64"];
  Status (*pointers)(Handle, int, int, Size, Size, Size, const void* alpha, const void*, int, Size,
                     const void*, int, Size, const void* beta, void*, int, Size, Size count,
                     int compute, int algorithm) = library["cublasGemmBatchedEx_64"];
};

// The arguments that depend on the types.
struct Types {
  explicit Types(const Gemm& g) : in(code(g.a.first.type)), out(code(g.c.first.type)) {
    if (in == kTypeI8) {
      compute_in<std::int32_t>(kComputeI32, g);
    } else if (in == kTypeF64) {
      compute_in<double>(kComputeF64, g);
    } else {
      compute_in<float>(in == kTypeF32 && g.allow_tf32 ? kComputeTf32 : kComputeF32, g);
    }
  }

  template <class Scalar>
  void compute_in(int type, const Gemm& g) {
    static constexpr Scalar kOne = 1, kZero = 0;
    compute = type;
    one = &kOne;
    beta = g.accumulate ? &kOne : &kZero;
  }

  static int code(DType type) {
    if (type.code == SYLVITE_INT) return type == i8 ? kTypeI8 : kTypeI32;
    if (type.bits == 16) return type == f16 ? kTypeF16 : kTypeBf16;
    return type == f32 ? kTypeF32 : kTypeF64;
  }

  int in, out, compute = 0;
  const void* one = nullptr;
  const void* beta = nullptr;
};

// Whether every matrix of operand `t` starts at a multiple of `bytes`.
bool all_start_at(const Gemm& g, const BlasMatrix& matrix, int t, Size bytes) {
  const Size steps = (g.batch.strides[t] | g.outer.strides[t]) * matrix.first.type.bytes();
  return (reinterpret_cast<std::intptr_t>(matrix.first.data) | steps) % bytes == 0;
}

// cuBLAS takes int8 operands only as aligned groups of four.
bool is_in_words(const Gemm& g) {
  return (g.a.leading | g.b.leading) % 4 == 0 && all_start_at(g, g.a, 0, 4) &&
         all_start_at(g, g.b, 1, 4);
}

// cuBLAS cannot see the pointers in an array, so it takes their alignment on trust. Its manual ties
// that to k, but on a card it has also assumed as much as the leading dimension has.
bool suits_pointer_arrays(const Gemm& g) {
  const bool tensor_cores = g.a.first.type.bits <= 16 || g.allow_tf32;
  const Size for_k = !tensor_cores ? 1 : (g.k % 8 == 0 ? 16 : (g.k % 2 == 0 ? 4 : 1));
  for (int t = 0; const BlasMatrix& matrix : {g.a, g.b, g.c}) {
    const Size for_leading = std::gcd<Size>(16, matrix.leading * matrix.first.type.bytes());
    if (!all_start_at(g, matrix, t++, std::max(for_k, for_leading))) return false;
  }
  return true;
}

// cuBLAS is loaded after a static context is made, so at exit it shuts down before that does.
struct ExitWatch {
  static inline std::atomic<bool> exiting;
  ~ExitWatch() { exiting = true; }
};

class Cublas : public Blas {
 public:
  Cublas(const char* library, const Handle& stream)
      : library_(library != nullptr ? library : ""), stream_(stream) {}
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() override {
    if (handle_ != nullptr && !ExitWatch::exiting) api_->destroy(handle_);
  }

  [[nodiscard]] protocol::BlasLibrary library() const override {
    return protocol::BlasLibrary::cublas;
  }

  void multiply(Worker& worker, const Gemm& gemm) override {
    if (gemm.a.first.type == i8 && !is_in_words(gemm)) throw BlasRefusal();
    if (handle_ == nullptr) start();
    const Lease workspace(worker.scratch, {SYLVITE_UINT, 8}, kWorkspaceBytes);
    check(api_->set_stream(handle_, stream_));  // This resets the workspace.
    check(api_->set_workspace(handle_, workspace.data, kWorkspaceBytes));

    // A few strided calls, or else one call with arrays of pointers.
    constexpr Size kFewCalls = 4;
    Gemm g = gemm;
    if (g.batch.extent < g.outer.extent) std::swap(g.batch, g.outer);
    const bool few_calls = g.outer.extent <= kFewCalls;
    if (few_calls && by_strides(g)) return;
    if (suits_pointer_arrays(g) && by_pointers(worker, g)) return;
    if (few_calls || !by_strides(g)) throw BlasRefusal();
  }

 private:
  // A version that the process has loaded already is the one that the host works with. Another may
  // load and then fail to start, as 13 does on a driver for CUDA 12.
  void start() {
    if (!library_.empty()) return start(library_.c_str());
    std::array names = {"libcublas.so.13", "libcublas.so.12"};
    if (!SharedLibrary::is_loaded(names[0]) && SharedLibrary::is_loaded(names[1])) {
      std::swap(names[0], names[1]);
    }
    try {
      start(names[0]);
    } catch (const Failure& first) {
      if (first.status() == SYLVITE_OUT_OF_MEMORY) throw;
      start_after(first, names[1]);
    }
  }

  void start_after(const Failure& first, const char* name) try {
    start(name);
  } catch (const Failure& second) {
    const bool is_absent = second.status() == SYLVITE_UNSUPPORTED;
    fail((is_absent ? first : second).status(), first.what(), "; ", second.what());
  }

  void start(const char* name) {
    api_ = Api{SharedLibrary(name,
                             "cuBLAS could not be loaded: install it, name it in blas_library, or "
                             "set matmul_backend to SYLVITE_MATMUL_KERNELS")};
    const OutsideCapture outside_capture;
    Handle handle = nullptr;
    check(api_->create(&handle));
    static const ExitWatch after_cublas_has_started;
    const Status status = api_->set_math_mode(handle, kNoReducedPrecisionSums);
    if (status != 0) api_->destroy(handle);
    check(status);
    handle_ = handle;
  }

  // The manual promises nothing of a batch stride of 0, though it works; a negative one is not
  // tried.
  bool by_strides(const Gemm& g) {
    const Types t(g);
    const Offsets<3>& step = g.batch.strides;
    if (std::ranges::min(step) < 0) return false;
    for (Size i = 0; i < g.outer.extent; ++i) {
      const Offsets<3> at = g.outer.at(i);
      const void* const a = (g.a.first + at[0]).data;
      const void* const b = (g.b.first + at[1]).data;
      void* const c = (g.c.first + at[2]).data;
      const Status status =
          g.batch.extent == 1
              ? api_->single(handle_, g.b.by_columns, g.a.by_columns, g.n, g.m, g.k, t.one, b, t.in,
                             g.b.leading, a, t.in, g.a.leading, t.beta, c, t.out, g.c.leading,
                             t.compute, kDefaultAlgorithm)
              : api_->strided(handle_, g.b.by_columns, g.a.by_columns, g.n, g.m, g.k, t.one, b,
                              t.in, g.b.leading, step[1], a, t.in, g.a.leading, step[0], t.beta, c,
                              t.out, g.c.leading, step[2], g.batch.extent, t.compute,
                              kDefaultAlgorithm);
      if (!accepted(status)) return give_up(i > 0);
    }
    return true;
  }

  bool by_pointers(Worker& worker, const Gemm& g) {
    constexpr Size kMostMatrices = 1 << 14;  // Bounds the scratch for the arrays.
    const Size most_batch = std::min(g.batch.extent, kMostMatrices);
    const Size most_outer = kMostMatrices / most_batch;
    for (Size outer = 0; outer < g.outer.extent; outer += most_outer) {
      for (Size batch = 0; batch < g.batch.extent; batch += most_batch) {
        Gemm part = g;
        part.batch.extent = std::min(most_batch, g.batch.extent - batch);
        part.outer.extent = std::min(most_outer, g.outer.extent - outer);
        for (int t = 0; BlasMatrix* const matrix : {&part.a, &part.b, &part.c}) {
          matrix->first = matrix->first + (g.batch.at(batch)[t] + g.outer.at(outer)[t]);
          ++t;
        }
        if (!with_pointer_arrays(worker, part)) return give_up(outer + batch > 0);
      }
    }
    return true;
  }

  bool with_pointer_arrays(Worker& worker, const Gemm& g) {
    const Size count = g.batch.extent * g.outer.extent;
    const Lease arrays(worker.scratch, i64, 3 * count);
    const auto address = [](const BlasMatrix& matrix) {
      return reinterpret_cast<Size>(matrix.first.data);
    };
    const Size in = g.a.first.type.bytes();
    const Size out = g.c.first.type.bytes();
    worker.run(
        matmul_pointers_kernels.front().run, address(g.a), address(g.b), address(g.c),
        g.batch.strides[0] * in, g.batch.strides[1] * in, g.batch.strides[2] * out,
        g.outer.strides[0] * in, g.outer.strides[1] * in, g.outer.strides[2] * out,
        KernelBuffer(arrays, {{g.batch.extent, 1}, {g.outer.extent, g.batch.extent}, {3, count}}));
    const Types t(g);
    return accepted(api_->pointers(handle_, g.b.by_columns, g.a.by_columns, g.n, g.m, g.k, t.one,
                                   (arrays + count).data, t.in, g.b.leading, arrays.data, t.in,
                                   g.a.leading, t.beta, (arrays + 2 * count).data, t.out,
                                   g.c.leading, count, t.compute, kDefaultAlgorithm));
  }

  // Once part of the output has been added to, only starting the whole product again is safe.
  static bool give_up(bool has_written) {
    if (has_written) throw BlasRefusal();
    return false;
  }

  [[nodiscard]] bool accepted(Status status) const {
    if (status == kNotSupported || status == kInvalidValue) return false;
    check(status);
    return true;
  }

  void check(Status status) const {
    if (status == 0) return;
    fail(status == kAllocationFailed ? SYLVITE_OUT_OF_MEMORY : SYLVITE_DEVICE_ERROR,
         "cuBLAS failed: ", api_->status_string(status));
  }

  std::string library_;
  const Handle& stream_;
  std::optional<Api> api_;
  Handle handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Blas> make_cublas(const char* library, const Handle& stream) {
  return std::make_unique<Cublas>(library, stream);
}

}  // namespace sylvite::runtime::cuda
