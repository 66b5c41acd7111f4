/* Sylvite's C API. Needs no set-up call, never aborts and never prints.
 *
 * Each operator is one function, with a shape function beside it that runs the same checks on
 * sizes and types alone. An options struct starts with its own size, and zero is every default:
 *
 *   sylvite_matmul_options options = {sizeof options};
 *   options.transpose_b = 1;
 *   if (sylvite_matmul(NULL, &a, &b, &out, &options) != SYLVITE_OK) puts(sylvite_last_error());
 */
#ifndef SYLVITE_SYLVITE_H_
#define SYLVITE_SYLVITE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, as "major.minor.patch". */
const char* sylvite_version(void);

/* ---- Errors ---- */

/* After a failure, inputs are unchanged and outputs are unspecified. */
typedef enum sylvite_status {
  SYLVITE_OK = 0,
  SYLVITE_INVALID_ARGUMENT = 1,
  SYLVITE_INDEX_OUT_OF_RANGE = 2,
  SYLVITE_UNSUPPORTED = 3, /* A type, device, instruction set or size beyond this library. */
  SYLVITE_OUT_OF_MEMORY = 4,
  SYLVITE_DEVICE_ERROR = 5
} sylvite_status;

/* What this thread's latest failed call got wrong. Valid until its next failure. */
const char* sylvite_last_error(void);

/* ---- Tensors ---- */

enum { SYLVITE_MAX_RANK = 16 };

enum { SYLVITE_DEVICE_CPU = 1, SYLVITE_DEVICE_CUDA = 2 };

typedef struct sylvite_device {
  int32_t type; /* A DLPack device type. Zero also means the CPU. */
  int32_t id;
} sylvite_device;

enum { SYLVITE_INT = 0, SYLVITE_UINT = 1, SYLVITE_FLOAT = 2, SYLVITE_BFLOAT = 4 };

/* f32 is {SYLVITE_FLOAT, 32, 1}. */
typedef struct sylvite_dtype {
  uint8_t code; /* A DLPack type code. */
  uint8_t bits;
  uint16_t lanes; /* Always 1. */
} sylvite_dtype;

/* A borrowed view, laid out as DLPack's DLTensor. Each size is below 2^31. */
typedef struct sylvite_tensor {
  void* data; /* Aligned to the element. May be null when a size is 0. */
  sylvite_device device;
  int32_t ndim;
  sylvite_dtype dtype;
  const int64_t* shape;
  const int64_t* strides; /* In elements, of any sign. Null means row-major. */
  uint64_t byte_offset;
} sylvite_tensor;

/* Shape functions read only ndim, dtype and shape. There a size may be SYLVITE_UNKNOWN_SIZE, or
 * any lower number as a symbol of the caller's choosing. */
enum { SYLVITE_UNKNOWN_SIZE = -1 };

/* What a shape function reports for one output. */
typedef struct sylvite_shape {
  int32_t ndim;
  sylvite_dtype dtype;
  int64_t sizes[SYLVITE_MAX_RANK];
} sylvite_shape;

/* ---- Contexts ---- */

/* Owns threads and scratch memory for one device, and serves one call at a time. Operators also
 * take a null context, from any thread, which means the CPU with the defaults. */
typedef struct sylvite_context sylvite_context;

enum {
  SYLVITE_ISA_BEST = 0,
  SYLVITE_ISA_BASELINE = 1, /* Any x86-64. */
  SYLVITE_ISA_AVX2 = 2,     /* With FMA and F16C. */
  SYLVITE_ISA_AVX512 = 3    /* F, CD, BW, DQ and VL. */
};

enum {
  SYLVITE_MATMUL_AUTO = 0,    /* A BLAS for large products, if the context has one. */
  SYLVITE_MATMUL_KERNELS = 1, /* Never a BLAS. */
  SYLVITE_MATMUL_BLAS = 2     /* A BLAS for every product that it can take. */
};

/* Calls task(work, i) once for each i in [0, count), on any threads and in any order, and returns
 * when all have finished. count is at most the context's `threads`. */
typedef void (*sylvite_parallel_for)(void* state, int32_t count,
                                     void (*task)(void* work, int32_t i), void* work);

typedef struct sylvite_context_options {
  size_t struct_size;
  int32_t threads; /* Zero means one for each processor that the caller may run on. */
  int32_t isa;     /* SYLVITE_ISA_*. One that the processor lacks is refused as unsupported. */

  /* The host's own threads. With these, Sylvite starts none. */
  sylvite_parallel_for parallel_for;
  void* parallel_for_state;

  /* The host's allocator for scratch memory, on the context's device: both functions or neither.
   * Several threads may call them at once. `allocate` returns null on failure. */
  void* (*allocate)(void* state, size_t bytes, size_t alignment);
  void (*deallocate)(void* state, void* memory);
  void* allocator_state;

  /* Where every tensor of a call must be. A CUDA context ignores `threads`, `isa` and
   * `parallel_for`. */
  sylvite_device device;

  /* A shared library, as dlopen takes it. On the CPU: a CBLAS with 32-bit integers, for f32
   * and f64, and by default none. On CUDA: cuBLAS, by default the installed one. */
  const char* blas_library;
  int64_t matmul_backend; /* SYLVITE_MATMUL_* */
} sylvite_context_options;

/* `options` may be null, here and everywhere. */
sylvite_status sylvite_context_create(const sylvite_context_options* options,
                                      sylvite_context** context);
void sylvite_context_destroy(sylvite_context* context);

/* On CUDA, later calls are queued on this CUstream or cudaStream_t, and return without waiting.
 * Null, the default, is the legacy default stream. */
sylvite_status sylvite_context_set_stream(sylvite_context* context, void* stream);

/* Waits for the context's stream. Returns the first bad index or offset that a kernel has met; if
 * you wait by other means, the context's next call returns it instead. Does nothing on the CPU. */
sylvite_status sylvite_context_synchronize(sylvite_context* context);

/* The main kernel of the context's latest call, or "" if it needed none. Names are for people to
 * read, and change between releases. */
const char* sylvite_context_last_kernel(const sylvite_context* context);

/* ---- embedding_bag ---- */

enum { SYLVITE_BAG_SUM = 0, SYLVITE_BAG_MEAN = 1, SYLVITE_BAG_MAX = 2 };

typedef struct sylvite_embedding_bag_options {
  size_t struct_size;
  int32_t mode;                /* SYLVITE_BAG_* */
  int32_t include_last_offset; /* The last offset ends the last bag. Ignored with 2-D indices. */
  int64_t has_padding_idx;
  int64_t padding_idx; /* Entries that name this row are skipped. -1 is the last row. */

  /* Shaped like `indices`, in weight's type or f32. For sum and mean. */
  const sylvite_tensor* per_sample_weights;

  /* Optional outputs, all int64. */
  const sylvite_tensor* offset2bag;  /* Shaped like `indices`: its bag, or -1 past the last. */
  const sylvite_tensor* bag_size;    /* (bags): entries that are not padding. */
  const sylvite_tensor* max_indices; /* (bags, width), for max: the row, or -1 if there is none. */

  /* If total_rows is not 0, `weight` is only the rows from first_row on of a table that large.
   * Entries that name its other rows are skipped, but still count towards a mean. */
  int64_t total_rows;
  int64_t first_row;
} sylvite_embedding_bag_options;

/* out[b] = reduce(weight[indices[j]] for j in offsets[b] .. offsets[b + 1]); zeros if empty.
 *
 * `weight` is (rows, width). `indices` is 1-D with 1-D `offsets`, or (bags, length) with null
 * `offsets`; each is int32 or int64. `out` is (bags, width), in weight's type or, from a 16-bit
 * table, f32. */
sylvite_status sylvite_embedding_bag(sylvite_context* context, const sylvite_tensor* weight,
                                     const sylvite_tensor* indices, const sylvite_tensor* offsets,
                                     const sylvite_tensor* out,
                                     const sylvite_embedding_bag_options* options);

/* The caller sets struct_size, and the shape function fills in the rest. */
typedef struct sylvite_embedding_bag_shapes {
  size_t struct_size;
  sylvite_shape out;
  sylvite_shape offset2bag;
  sylvite_shape bag_size;
  sylvite_shape max_indices;
} sylvite_embedding_bag_shapes;

sylvite_status sylvite_embedding_bag_shape(const sylvite_tensor* weight,
                                           const sylvite_tensor* indices,
                                           const sylvite_tensor* offsets,
                                           sylvite_embedding_bag_shapes* shapes,
                                           const sylvite_embedding_bag_options* options);

/* ---- logcumsumexp ---- */

typedef struct sylvite_logcumsumexp_options {
  size_t struct_size;
  int32_t reverse;   /* Sum over j >= i. */
  int32_t exclusive; /* Leave out j = i. The empty sum gives -inf. */
} sylvite_logcumsumexp_options;

/* out[i] = log(sum(exp(input[j]) for j <= i)) along `dim`, which may count from the end.
 * `out` has the input's shape and type, and may be exactly the input. */
sylvite_status sylvite_logcumsumexp(sylvite_context* context, const sylvite_tensor* input,
                                    int64_t dim, const sylvite_tensor* out,
                                    const sylvite_logcumsumexp_options* options);

sylvite_status sylvite_logcumsumexp_shape(const sylvite_tensor* input, int64_t dim,
                                          sylvite_shape* out,
                                          const sylvite_logcumsumexp_options* options);

/* ---- matmul ---- */

typedef struct sylvite_matmul_options {
  size_t struct_size;
  int32_t transpose_a; /* Swap the operand's last two dimensions. No effect on a 1-D operand. */
  int32_t transpose_b;
  int64_t allow_tf32; /* cuBLAS may round f32 operands to 10 bits of fraction. */
} sylvite_matmul_options;

/* out = a @ b, as numpy.matmul: batch dimensions broadcast, and a 1-D operand is a vector.
 * `a` and `b` have one type. `out` has that type or, from 16-bit operands, f32. */
sylvite_status sylvite_matmul(sylvite_context* context, const sylvite_tensor* a,
                              const sylvite_tensor* b, const sylvite_tensor* out,
                              const sylvite_matmul_options* options);

sylvite_status sylvite_matmul_shape(const sylvite_tensor* a, const sylvite_tensor* b,
                                    sylvite_shape* out, const sylvite_matmul_options* options);

/* The gradients of a product, given `grad_out`, which has its shape and the operands' type. Either
 * gradient may be null. Each has its operand's shape, and its type or, from 16-bit operands, f32.
 */
sylvite_status sylvite_matmul_backward(sylvite_context* context, const sylvite_tensor* grad_out,
                                       const sylvite_tensor* a, const sylvite_tensor* b,
                                       const sylvite_tensor* grad_a, const sylvite_tensor* grad_b,
                                       const sylvite_matmul_options* options);

sylvite_status sylvite_matmul_backward_shape(const sylvite_tensor* grad_out,
                                             const sylvite_tensor* a, const sylvite_tensor* b,
                                             sylvite_shape* grad_a, sylvite_shape* grad_b,
                                             const sylvite_matmul_options* options);

#ifdef __cplusplus
}
#endif

#endif /* SYLVITE_SYLVITE_H_ */
